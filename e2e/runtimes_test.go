//go:build e2e

package e2e_test

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/e2e"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
)

// With downloads off, the runtime is Debian's containerd 2.1. The host needs Linux 6.3.
func TestRuntimes(t *testing.T) {
	want := map[string]judge.Verdict{
		"user-namespace": judge.Fixed, "image-volume": judge.Fixed, "image-subpath": judge.Skipped,
	}
	runner := newRunner(t)
	var jobs []run.Job
	for name := range want {
		jobs = append(jobs, jobOf(t, runner, "e2e/testdata/runtimes/"+name, nil))
	}
	for _, got := range runner.RunAll(t.Context(), jobs, nil) {
		assert.Check(t, cmp.Equal(got.Verdict, want[got.Scenario]), "%s: %q", got.Scenario, got.Evidence)
	}
}

func TestRuntimesOfCases(t *testing.T) {
	e2e.Options{Parallel: 2}.Run(t, "e2e/testdata/runtimes/by-case")
}
