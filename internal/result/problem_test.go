package result

import (
	"errors"
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
)

func TestEachMistakeHasItsPlaceAndItsAdvice(t *testing.T) {
	typo := &scenario.Error{File: "a/pod.yaml", Line: 7, Message: `no key "imag"; did you mean "image"?`}
	got := Mistakes(errors.Join(errors.Join(fmt.Errorf("case b: %w", typo)), errors.New("it is not there")), "c")
	assert.Assert(t, cmp.Len(got, 2))
	assert.Check(t, cmp.Equal(got[0], Problem{"a/pod.yaml", 7, typo.Message, "", `did you mean "image"?`}))
	assert.Check(t, got[1].File == "c" && got[1].Next != "", got[1])
}

func TestARunsProblemsHaveTheirLines(t *testing.T) {
	s := &scenario.Scenario{
		Source: "a/scenario.yaml", Fixed: []scenario.Observation{{Position: scenario.Position{Line: 9}}},
	}
	for want, outcome := range map[string]judge.Outcome{
		"5: correct this step": {Verdict: judge.Error, Reason: "a/scenario.yaml:5: apply pod.yaml: it is invalid"},
		"0: if the bug itself": {Verdict: judge.Error, Reason: "the scheduler has restarted"},
		"9: if the steps":      {Verdict: judge.Fixed, Evidence: []string{"pod/web is ready"}},
		"4: the steps did not": {
			Verdict: judge.Inconclusive, Evidence: []string{"wait, line 4 does not hold: x\nnearest: y"},
		},
	} {
		r := Result{Expected: judge.Bug}
		r.SetOutcome(outcome)
		problems := r.ProblemsIn(s)
		assert.Assert(t, cmp.Len(problems, 1), want)
		assert.Check(t, cmp.Regexp("^a/scenario.yaml:"+want,
			fmt.Sprintf("%s:%d: %s", problems[0].File, problems[0].Line, problems[0].Next)))
	}
	assert.Check(t, cmp.Len(Result{Verdict: judge.Bug, Expected: judge.Bug}.ProblemsIn(s), 0))
}
