package scenario

import "slices"

// CommandStep is the name of the step at which the user's own command starts.
const CommandStep = "host-command"

// commandScope does not count a machine. A command that changes one is beyond what --reuse can put back.
func commandScope(Step) scope {
	return scope{beyond: "a command of the host", opaque: true, services: true}
}

// CommandAt is the index of the step at which the user's own command starts, or -1.
func (s *Scenario) CommandAt() int {
	return slices.IndexFunc(s.Steps, func(step Step) bool { return step.HostCommand != "" })
}

// HasCommand says whether the user's own command is the judge, in place of the signatures.
func (s *Scenario) HasCommand() bool { return s.CommandAt() >= 0 }
