package judge

import (
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// likeStep matches the end of a step. One in the background may never end, so its output is matched as it is printed.
func likeStep(_ *runState, o scenario.Observation, e *timeline.Entry) []likeness {
	switch {
	case e.Output != nil && e.Output.Step == o.Step.Name && o.Step.ByLine():
		return []likeness{same}
	case e.Step == nil || !e.Step.Ended || e.Step.Name != o.Step.Name, e.Step.Background && o.Step.ByLine():
		return nil
	}
	return []likeness{sameIf(o.Step.ExitCode == nil || *o.Step.ExitCode == e.Step.ExitCode)}
}

func newSteps(run *runState, o scenario.Observation) (matcher, error) {
	if o.Step.Warning == "" {
		return newOccurrences(run, o, likeStep)
	}
	// A warning is weighed as an output would be, near matches and secrets included.
	asOutput, err := newOccurrences(run, scenario.Observation{Step: &scenario.StepMatch{Output: o.Step.Warning}}, nil)
	if err != nil {
		return nil, err
	}
	if run.spelledTwice(o) {
		asOutput.relaxed = nil
	}
	return newOccurrences(run, o, func(run *runState, o scenario.Observation, e *timeline.Entry) []likeness {
		fields := likeStep(run, o, e)
		if fields == nil || e.Step == nil {
			return nil
		}
		best := no
		for _, warning := range e.Step.Warnings {
			best = max(best, asOutput.weigh(&timeline.Entry{Step: &timeline.Step{Output: warning}}, []likeness{same}).truth)
		}
		return append(fields, map[truth]likeness{no: different, maybe: near, yes: same}[best])
	})
}
