package scenario

import (
	"fmt"
	"slices"
)

// Repeat takes steps again and again.
type Repeat struct {
	Times int          `yaml:"times" doc:"How many rounds. With until, the most."`
	Until *Observation `yaml:"until" doc:"Checked after each round. If it never holds, the verdict is inconclusive."`
	Steps []Step       `yaml:"steps" required:"true" doc:"They can use ((round)), which counts from 1."`
}

// RoundVariable is the number of the present round.
const RoundVariable = "round"

const maxRounds = 100_000

func describeRepeat(s Step) string {
	switch r := s.Repeat; {
	case r.Until == nil:
		return fmt.Sprintf("repeat %d times", r.Times)
	case r.Times > 0:
		return fmt.Sprintf("repeat up to %d times, until its observation holds", r.Times)
	}
	return "repeat until its observation holds"
}

// withInner lists each step, and after a repeat the steps inside it.
func withInner(steps []Step) []Step {
	var all []Step
	for _, step := range steps {
		all = append(all, step)
		if step.Repeat != nil {
			all = append(all, withInner(step.Repeat.Steps)...)
		}
	}
	return all
}

// AllSteps returns the steps that the case takes, those inside a repeat included.
func (s *Scenario) AllSteps() []Step { return withInner(s.Steps) }

// repeated says whether the named step is inside a repeat.
func repeated(steps []Step, name string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool {
		return step.Repeat != nil && slices.Contains(stepNames(step.Repeat.Steps), name)
	})
}

func (v validator) checkRepeat(s Step, earlier []Step) {
	r := s.Repeat
	switch {
	case s.keys["repeat.times"] != 0 && (r.Times < 1 || r.Times > maxRounds):
		v.addf(s.of("repeat.times"), "times must be from 1 to %d", maxRounds)
	case r.Times == 0 && r.Until == nil:
		v.addf(s.of("repeat"), "repeat needs times, until or both")
	case s.SaveAs != "":
		v.addf(s.of("saveAs"), "repeat has no output; put saveAs on one of its steps")
	}
	if r.Until != nil {
		v.checkObservation(*r.Until, slices.Concat(earlier, r.Steps))
	}
	for _, inner := range r.Steps {
		switch {
		case inner.Repeat != nil:
			v.addf(inner.Line, "a repeat cannot be inside another; raise times instead")
		case inner.Trigger:
			v.addf(inner.of("trigger"), "put `trigger: true` on the repeat, not on one of its steps")
		case inner.Upgrade != "", inner.Background:
			v.addf(inner.Line, "an upgrade or a background step cannot be inside a repeat; move it out")
		}
	}
}
