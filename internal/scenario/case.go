package scenario

import "cmp"

// Choose makes a scenario that has just been decoded that of one of its cases, whose variables are vars.
// It leaves out the steps that the case does not take, and has read fill in the files of each of the others.
func (s *Scenario) Choose(index int, vars Vars, read func(*Step)) {
	for i := range s.Cases {
		s.Cases[i].Kubernetes = withoutV(s.Cases[i].Kubernetes)
		if s.Cases[i].IsControl() {
			s.Cases[i].Expect = cmp.Or(s.Cases[i].Expect, "healthy")
		}
	}
	if len(s.Cases) > 0 {
		s.Case = s.Cases[index]
		s.Cluster.Runtime = cmp.Or(s.Case.Runtime, s.Cluster.Runtime)
	}
	written := s.Steps
	s.vars, s.Steps, s.Skipped = vars, nil, map[string]int{}
	for _, step := range written {
		for _, name := range StepNames(WithInner([]Step{step})) {
			s.Skipped[name] = len(s.Steps)
		}
		s.Steps = append(s.Steps, s.taken(read, step)...)
	}
	for _, step := range s.AllSteps() {
		delete(s.Skipped, step.Name) // cases may each have their own step of one name
	}
	s.placeManifests()
}

// taken returns those of the steps that the case takes, with their files read.
func (s *Scenario) taken(read func(*Step), written ...Step) (steps []Step) {
	for _, step := range written {
		if !s.Takes(step) {
			continue
		}
		step.spellOutTargets()
		if step.Repeat != nil {
			step.Repeat = new(*step.Repeat)
			step.Repeat.Steps = s.taken(read, step.Repeat.Steps...)
		}
		read(&step)
		steps = append(steps, step)
	}
	return steps
}

// Takes says whether this case takes a step. A control that has no variables to leave the
// trigger out with skips the step that is marked as the trigger.
func (s *Scenario) Takes(step Step) bool {
	for name, want := range step.When {
		if s.vars[name] != want {
			return false
		}
	}
	return !step.Trigger || !s.Case.IsControl() || len(s.Case.Vars) > 0
}

// Join makes scenarios the variants of one another.
func Join(variants []*Scenario) {
	for _, variant := range variants {
		variant.variants = variants
	}
}

// Values has the variables of the file, with those of the case and of the command line laid over them.
func (s *Scenario) Values() Vars { return s.vars }
