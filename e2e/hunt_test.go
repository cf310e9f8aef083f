//go:build e2e

package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/result"
)

func huntIn(t *testing.T, code int, args ...string) result.Hunt {
	t.Helper()
	dir := t.TempDir()
	return answerOf[result.Hunt](t, code, append([]string{
		"hunt", "-k", release, "--out", filepath.Join(dir, "hunt"), "--results", filepath.Join(dir, "results"),
	}, args...)...)
}

// huntOperator hunts in a build of the example, with no scenario.
func huntOperator(t *testing.T, code int, flaw string, flags ...string) result.Hunt {
	t.Helper()
	tag := "test-" + cache.NewID()
	buildOperator(t, newRunner(t).Kind.Engine, tag, flaw)
	return huntIn(t, code, append(flags, "examples/operator/operator.yaml", "examples/operator/ticket.yaml",
		"--image", "ticket-operator=ticket-operator:"+tag)...)
}

func TestSearchFindsAPlantedBug(t *testing.T) {
	for _, c := range []struct{ flaw, fault, oracle, symptom string }{
		{"names", "crash: true", "end-state", "configmap/first* is one too many"},
		{"brittle", "crash: true", "crash", "deployment/operator crashes by itself"},
		{"restless", "crash: true", "never-settles", "it does not settle"},
		{"trusting", "viewFrom", "writes", "configmap/first is deleted while in use, and made again"},
		{"memo", "missChanges: true", "end-state", "ticket/first has no status.issued"},
	} {
		t.Run(c.flaw, func(t *testing.T) {
			answer := huntOperator(t, 1, c.flaw, "--first")
			assert.Assert(t, cmp.Len(answer.Findings, 1))
			found := answer.Findings[0]
			assert.Check(t, cmp.Contains(found.Faults[0], c.fault))
			assert.Check(t, cmp.DeepEqual([]string{found.Oracle, found.Symptom}, []string{c.oracle, c.symptom}))
			assert.Check(t, cmp.Contains(strings.Join(found.Struck, "\n"), "the fault struck"))
			assert.Check(t, len(found.Diff) >= 4 && len(found.Log) > 0)
			results := filepath.Join(found.Folder, "..", "..", "results")
			relapseSays(t, 0, suggested(t, results)...) // its case expects bug
		})
	}
}

func TestSearchFindsNothingInTheSoundOperator(t *testing.T) {
	answer := huntOperator(t, 0, "", "--faults", "api,kill")
	assert.Check(t, cmp.Contains(answer.Tried, "crashed after 3 of 3 writes"))
	assert.Check(t, cmp.Contains(answer.Tried, "gave it 3 of 3 old views"))
}

func TestSearchRefusesAnApplicationWithNoController(t *testing.T) {
	answer := huntIn(t, 3, searches+"no-controller.yaml")
	assert.Check(t, cmp.Contains(answer.Problem, "has no controller"))
	assert.Check(t, cmp.Len(answer.Findings, 0))
}

func TestSearchRefusesAnApplicationThatNeverSettles(t *testing.T) {
	answer := huntIn(t, 3, searches+"no-controller.yaml", searches+"never-settles.yaml")
	assert.Check(t, cmp.Contains(answer.Problem, "even with no fault, the application never settles"))
	assert.Check(t, cmp.Len(answer.Findings, 0))
}
