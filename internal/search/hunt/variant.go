package hunt

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// After the last fault has ended, the cluster gets firstRecovery before it is judged. To confirm a finding,
// it gets fullRecovery, and the bug must then hold for lasting.
const (
	firstRecovery = 3 * time.Second
	fullRecovery  = 20 * time.Second
	lasting       = "5s"
)

// variant is a way to put faults into a scenario.
type variant struct {
	faults Candidate
	// confirming gives the cluster its full time to recover.
	confirming bool
	// fixedOnly drops the bug's signature, for damage of another sort than the scenario knows.
	fixedOnly bool
	// wait, if above 0, counts to a wait that takes the place of `fixed`. The steps from there on are dropped.
	wait int
}

// control is the same without faults.
func (v variant) control() variant {
	v.faults = nil
	return v
}

func (v variant) of(s *scenario.Scenario) (*scenario.Scenario, error) {
	return s.Edit(func(files *scenario.Files) {
		root, steps := files.Scenario, scenario.Child(files.Scenario, "steps")
		written := steps.Content
		scenario.RemoveChild(root, "isolation", "phrases", "identify")
		// Steps come after the last one, and evidence must still count from where it did.
		trigger := s.Trigger()
		if v.wait > 0 {
			scenario.SetChild(root, "fixed", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{scenario.Child(written[v.wait-1], "wait")}})
			scenario.RemoveChild(root, "given", "timeout")
			written, trigger = written[:v.wait-1], 0
			for _, step := range written {
				scenario.RemoveChild(step, "trigger")
			}
		}
		if len(written) > 0 {
			scenario.SetChild(written[trigger], "trigger", scenario.Parse("true"))
		}
		if v.fixedOnly || v.wait > 0 {
			scenario.RemoveChild(root, "bug")
		}
		steps.Content, steps.Style = v.interleave(written), 0
		for _, line := range scenario.Child(root, "bug").Content {
			timed := slices.ContainsFunc(append(scenario.Child(line, "anyOf").Content, line), func(o *yaml.Node) bool {
				return scenario.Child(o, "for").Value != ""
			})
			if v.confirming && !timed {
				scenario.SetChild(line, "for", scenario.Parse(lasting))
			}
		}
	})
}

func (v variant) interleave(written []*yaml.Node) (steps []*yaml.Node) {
	recovery := firstRecovery
	if v.confirming {
		recovery = fullRecovery
	}
	if slices.ContainsFunc(v.faults, func(i Injection) bool { return strings.HasSuffix(i.Fault, "for: "+outage) }) {
		longest, _ := time.ParseDuration(outage) // it is constant
		recovery += longest
	}
	for after := range len(written) + 1 {
		if after > 0 {
			steps = append(steps, written[after-1])
		}
		for _, injection := range v.faults {
			if injection.After == after {
				steps = append(steps, scenario.Parse("fault: {"+injection.Fault+"}"))
			}
		}
	}
	return append(steps, scenario.Parse("sleep: "+recovery.String()))
}

// writtenStep turns the number of a step of the variant into that of the scenario's.
func (v variant) writtenStep(s *scenario.Scenario, number int) int {
	for written := range len(s.Steps) + 1 {
		before := slices.DeleteFunc(slices.Clone(v.faults), func(i Injection) bool { return i.After >= written })
		if written+len(before) == number {
			return written
		}
	}
	return 0
}

// Recording returns the scenario for the clean run, whose timeline Observe reads.
func Recording(s *scenario.Scenario) (*scenario.Scenario, error) {
	return s.Edit(func(files *scenario.Files) {
		scenario.RemoveChild(files.Scenario, "isolation")
		if scenario.Child(files.Scenario, "cluster").Kind != yaml.MappingNode {
			scenario.SetChild(files.Scenario, "cluster", &yaml.Node{Kind: yaml.MappingNode})
		}
		scenario.SetChild(scenario.Child(files.Scenario, "cluster"), "recordWrites", scenario.Parse("true"))
	})
}

// WithoutFaults returns the scenario with its fault steps taken out.
func WithoutFaults(s *scenario.Scenario) (*scenario.Scenario, error) {
	return s.Edit(func(files *scenario.Files) {
		steps := scenario.Child(files.Scenario, "steps")
		steps.Content = slices.DeleteFunc(steps.Content, func(step *yaml.Node) bool { return scenario.Child(step, "fault").Kind == yaml.MappingNode })
	})
}
