package scenario

import "fmt"

// Repeat takes steps again and again.
type Repeat struct {
	Times int          `yaml:"times" doc:"How many rounds. With until, the most."`
	Until *Observation `yaml:"until" doc:"Checked after each round. If it never holds, the verdict is inconclusive."`
	Steps []Step       `yaml:"steps" required:"true" doc:"They can use ((round)), which counts from 1."`
}

// RoundVariable is the number of the present round.
const RoundVariable = "round"

func describeRepeat(s Step) string {
	switch r := s.Repeat; {
	case r.Until == nil:
		return fmt.Sprintf("repeat %d times", r.Times)
	case r.Times > 0:
		return fmt.Sprintf("repeat up to %d times, until its observation holds", r.Times)
	}
	return "repeat until its observation holds"
}

// WithInner lists each step, and after a repeat the steps inside it.
func WithInner(steps []Step) []Step {
	var all []Step
	for _, step := range steps {
		all = append(all, step)
		if step.Repeat != nil {
			all = append(all, WithInner(step.Repeat.Steps)...)
		}
	}
	return all
}

// AllSteps returns the steps that the case takes, those inside a repeat included.
func (s *Scenario) AllSteps() []Step { return WithInner(s.Steps) }

// StepNames lists the names of those that have one.
func StepNames(steps []Step) []string {
	var names []string
	for _, step := range steps {
		if step.Name != "" {
			names = append(names, step.Name)
		}
	}
	return names
}
