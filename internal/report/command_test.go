package report

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
)

func TestTheExitCodeOfACommandOnSeveralReleases(t *testing.T) {
	passed := result.Result{Verdict: judge.Fixed, ExitCode: new(0)}
	failed := result.Result{Verdict: judge.Bug, ExitCode: new(7)}
	skipped := result.Result{Verdict: judge.Skipped, ExitCode: new(125)}
	broken := result.Result{Verdict: judge.Error}
	for want, runs := range map[int][][]result.Result{
		0: {{passed, passed}, {passed, skipped}},
		1: {{passed, failed}, {broken, failed}},
		3: {{passed, broken}, {skipped, skipped}, {{Verdict: judge.Skipped}}},
	} {
		for _, results := range runs {
			assert.Check(t, cmp.Equal((&Report{Results: results}).CommandExitCode(), want), "%v", results)
		}
	}
}
