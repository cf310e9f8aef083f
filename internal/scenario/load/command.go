package load

import (
	"cmp"
	"slices"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Command makes a scenario the set-up for the user's own command, which takes the place of its signatures.
type Command struct {
	// Images join the scenario's.
	Images []string
}

const noSetUp = "apiVersion: " + scenario.APIVersion + "\nkind: Scenario\nname: command\n"

// Bare returns the scenario of a command that has no set-up.
func (o Options) Bare() (*scenario.Scenario, error) {
	o.Command = cmp.Or(o.Command, &Command{})
	s, err := o.Folder(fstest.MapFS{"command/" + FileName: {Data: []byte(noSetUp)}}, "command")
	if err != nil {
		return nil, err
	}
	s.Source, s.Generated = "the command", true
	return s, nil
}

// rewrite changes a scenario file's mapping. What has the wrong shape is left for the decoder to refuse.
func (c *Command) rewrite(root *yaml.Node) {
	if root.Kind != yaml.MappingNode {
		return
	}
	cluster := holder(root, "cluster", yaml.MappingNode)
	for _, likeKind := range []string{"services", "storage", "networkPolicies"} {
		if cluster.Kind == yaml.MappingNode && scenario.Child(cluster, likeKind).Kind == 0 {
			scenario.SetChild(cluster, likeKind, encodeAt(cluster.Line, true))
		}
	}
	for _, image := range c.Images {
		images := holder(root, "images", yaml.SequenceNode)
		if !slices.ContainsFunc(images.Content, func(listed *yaml.Node) bool { return listed.Value == image }) {
			images.Content = append(images.Content, encodeAt(images.Line, image))
		}
	}
	steps := holder(root, "steps", yaml.SequenceNode)
	at := slices.IndexFunc(steps.Content, func(step *yaml.Node) bool {
		return scenario.Child(step, "hostCommand").Kind != 0
	})
	if at < 0 {
		at = len(steps.Content)
		steps.Content = append(steps.Content, encodeAt(steps.Line, scenario.Step{HostCommand: "start"}))
	}
	start := steps.Content[at]
	name := cmp.Or(scenario.Child(start, "name").Value, scenario.CommandStep)
	scenario.SetChild(start, "name", encodeAt(start.Line, name))
	steps.Content = slices.Insert(steps.Content, at, waitsUntilSetUp(root, name)...)
	scenario.RemoveChild(root, "given", "bug", "timeout", "isolation", "phrases", "identify", "fidelity")
	// No judge reads this line. The format needs one, and it tells a reader what counts.
	passes := scenario.Observation{Step: &scenario.StepMatch{Name: name, ExitCode: new(0)}}
	scenario.SetChild(root, "fixed", encodeAt(start.Line, []scenario.Observation{passes}))
}

// waitsUntilSetUp waits for what a scenario says of a good state. With `bug`, that may be the very thing in question.
func waitsUntilSetUp(root *yaml.Node, command string) (waits []*yaml.Node) {
	if scenario.Child(root, "bug").Kind != 0 {
		return nil
	}
	for _, line := range slices.Concat(scenario.Child(root, "given").Content, scenario.Child(root, "fixed").Content) {
		if scenario.Child(scenario.Child(line, "step"), "name").Value == command {
			continue
		}
		wait := &yaml.Node{Kind: yaml.MappingNode, Line: line.Line}
		scenario.SetChild(wait, "wait", line)
		if timeout := scenario.Child(root, "timeout"); timeout.Kind != 0 {
			scenario.SetChild(wait, "timeout", timeout)
		}
		waits = append(waits, wait)
	}
	return waits
}

// holder returns the value of a key, which is made if there is none.
func holder(root *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	if scenario.Child(root, key).Tag == "!!null" {
		scenario.SetChild(root, key, &yaml.Node{Kind: kind, Line: root.Line})
	}
	return scenario.Child(root, key)
}

// encodeAt gives a value the line that a message about it should name.
func encodeAt(line int, value any) *yaml.Node {
	root := scenario.Encode(value)
	scenario.EachValue(root, func(node *yaml.Node) { node.Line = line })
	return root
}
