package hunt

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// lasting is how long the bug must hold to confirm a finding.
const lasting = scenario.Duration(5 * time.Second)

// variant is a way to put faults into a scenario.
type variant struct {
	faults Candidate
	ready  Readiness
	// control leaves the faults out, and keeps the pauses that go with them.
	control bool
	// confirming gives the cluster its full time to recover.
	confirming bool
	// fixedOnly drops the bug's signature, for damage of another sort than the scenario knows.
	fixedOnly bool
	// wait, if above 0, counts to a wait that takes the place of `fixed`. The steps from there on are dropped.
	wait int
}

func (v variant) of(s *scenario.Scenario) (*scenario.Scenario, error) {
	slots := v.layout(s)
	nodes := make([]*yaml.Node, len(slots))
	for i, slot := range slots {
		if nodes[i] = scenario.Encode(slot.pause); slot.fault != nil {
			var err error
			if nodes[i], err = slot.fault.step(); err != nil {
				return nil, err
			}
		}
	}
	return load.Edit(s, func(files *load.Files) {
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
			scenario.SetChild(written[trigger], "trigger", scenario.Encode(true))
		}
		if v.fixedOnly || v.wait > 0 {
			scenario.RemoveChild(root, "bug")
		}
		for i, slot := range slots {
			if slot.written > 0 {
				nodes[i] = written[slot.written-1]
			}
		}
		steps.Content, steps.Style = nodes, 0
		for _, line := range scenario.Child(root, "bug").Content {
			timed := slices.ContainsFunc(append(scenario.Child(line, "anyOf").Content, line), func(o *yaml.Node) bool {
				return scenario.Child(o, "for").Value != ""
			})
			if v.confirming && !timed {
				scenario.SetChild(line, "for", scenario.Encode(lasting))
			}
		}
	})
}

// Recording returns the scenario for the clean run, whose timeline Observe reads.
func Recording(s *scenario.Scenario) (*scenario.Scenario, error) {
	return load.Edit(s, func(files *load.Files) {
		scenario.RemoveChild(files.Scenario, "isolation")
		if scenario.Child(files.Scenario, "cluster").Kind != yaml.MappingNode {
			scenario.SetChild(files.Scenario, "cluster", &yaml.Node{Kind: yaml.MappingNode})
		}
		scenario.SetChild(scenario.Child(files.Scenario, "cluster"), "recordWrites", scenario.Encode(true))
	})
}
