//go:build e2e

package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
)

// In each of these, a fault once missed, strayed or did not hold. Its summary says which answer is right.
func TestHarnessFaultVerdicts(t *testing.T) {
	t.Parallel()
	want := map[string]struct {
		verdict judge.Verdict
		says    string
	}{
		"api-client-prefix":         {judge.Inconclusive, "matched no request"},
		"dns-name-not-asked":        {judge.Inconclusive, "met no query"},
		"io-append-succeeds":        {judge.Bug, "met 1 file operation"},
		"io-container-path":         {judge.Inconclusive, "met no file operation; its path is the node's"},
		"io-open-file":              {judge.Inconclusive, "has /data/ledger open from before it began"},
		"stop-scheduler-comes-back": {judge.Fixed, "kept it down"},
	}
	runner := newRunner(t)
	var jobs []run.Job
	for name := range want {
		jobs = append(jobs, jobOf(t, runner, "e2e/testdata/verdicts/"+name, nil))
	}
	// That one is a race with the kubelet.
	race := jobOf(t, runner, "e2e/testdata/verdicts/stop-scheduler-comes-back", nil)
	jobs = append(jobs, race, race, race, race)
	for _, result := range runner.RunAll(t.Context(), jobs, nil) {
		said := strings.Join(slices.Concat(result.Evidence, result.Witness), "\n")
		t.Logf("%s: %s (%.0fs)", result.Scenario, result.Verdict, result.Seconds)
		assert.Check(t, cmp.Equal(result.Verdict, want[result.Scenario].verdict), "%s: %s", result.Scenario, said)
		assert.Check(t, cmp.Contains(said, want[result.Scenario].says), result.Scenario)
	}
}
