package hunt

import (
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/behaviour"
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
	// shows, if set, ends the steps where it showed, and gives the signatures.
	shows *behaviour.Deviation
}

func (v variant) withoutFaults() variant {
	v.control = true
	return v
}

// signatures are those of its deviation, at the last settle step that endAtDeviation leaves.
func (v variant) signatures() (bug, fixed []scenario.Observation) {
	if v.shows.Final {
		return v.shows.Signatures(v.shows.Step)
	}
	return v.shows.Signatures(v.shows.Step + behaviour.LaterSuffix)
}

func (v variant) of(s *scenario.Scenario) (*scenario.Scenario, error) {
	slots := v.layout(s)
	nodes := make([]*yaml.Node, len(slots))
	for i, slot := range slots {
		if nodes[i] = scenario.Encode(slot.added); slot.fault != nil {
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
			scenario.SetChild(root, "fixed",
				&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{scenario.Child(written[v.wait-1], "wait")}})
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
		if v.shows != nil {
			bug, fixed := v.signatures()
			scenario.RemoveChild(root, "given", "bug", "fixed", "attempts")
			scenario.SetChild(root, "timeout", scenario.Encode(3*lasting))
			scenario.SetChild(root, "bug", scenario.Encode(bug))
			scenario.SetChild(root, "fixed", scenario.Encode(fixed))
			scenario.RemoveChild(written[trigger], "trigger")
		}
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

// Recording returns the scenario for the first clean run, whose timeline Observe reads.
func Recording(s *scenario.Scenario) (*scenario.Scenario, error) {
	if s.Generated && len(s.Cluster.Record) > 0 {
		return s, nil // the writes of its pods are all that is aimed at
	}
	return load.Edit(s, func(files *load.Files) { setCluster(files, "recordWrites", true) })
}

func setCluster(files *load.Files, key string, value any) {
	scenario.RemoveChild(files.Scenario, "isolation")
	if scenario.Child(files.Scenario, "cluster").Kind != yaml.MappingNode {
		scenario.SetChild(files.Scenario, "cluster", &yaml.Node{Kind: yaml.MappingNode})
	}
	scenario.SetChild(scenario.Child(files.Scenario, "cluster"), key, scenario.Encode(value))
}

// Watched returns a scenario whose runs can be compared. It records what the pods of a first run wrote, has a name
// for each step, and ends once things have settled.
func Watched(s *scenario.Scenario, first Activity) (*scenario.Scenario, error) {
	quiet := scenario.Duration(min(max(2*time.Second, (2*first.Pause).Round(time.Second)), 10*time.Second))
	return load.Edit(s, func(files *load.Files) {
		kinds := slices.Clone(s.Cluster.Record)
		for _, written := range first.Written {
			ref := scenario.ParseRef(written)
			known := func(kind string) bool {
				other := scenario.ParseRef(kind)
				return ref.Group == other.Group && (ref.Kind == other.Kind || ref.IsKind(other.Kind))
			}
			if !slices.ContainsFunc(kinds, known) {
				kinds = append(kinds, written)
			}
		}
		setCluster(files, "record", kinds)
		steps := scenario.Child(files.Scenario, "steps")
		for i, step := range s.Steps {
			if step.Name == "" && (i == 0 || step.Acts() || step.Settle > 0) {
				scenario.SetChild(steps.Content[i], "name", scenario.Encode(fmt.Sprint("step-", i+1)))
			}
			if s.Generated && step.Settle > 0 {
				scenario.SetChild(steps.Content[i], "settle", scenario.Encode(quiet))
			}
		}
		if s.Steps[len(s.Steps)-1].Settle == 0 {
			scenario.SetChild(steps.Content[s.Trigger()], "trigger", scenario.Encode(true))
			last := scenario.Step{Settle: quiet, Name: "hunt-settled", Timeout: patience, AllowFailure: true}
			steps.Content = append(steps.Content, scenario.Encode(last))
		}
	})
}

// Paced gives each settle step twice the time that it took in any clean run, and enough for a restart.
func Paced(s *scenario.Scenario, clean []behaviour.Conduct) (*scenario.Scenario, error) {
	return load.Edit(s, func(files *load.Files) {
		for i, step := range s.Steps {
			var longest time.Duration
			for _, c := range slices.Concat(clean...) {
				if c.Step == step.Name {
					longest = max(longest, c.Took)
				}
			}
			if longest > 0 {
				limit := scenario.Duration((fullRecovery + 2*longest).Round(time.Second))
				scenario.SetChild(scenario.Child(files.Scenario, "steps").Content[i], "timeout", scenario.Encode(limit))
			}
		}
	})
}
