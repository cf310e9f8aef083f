package shrink

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// A lister names the parts of one sort that could be removed, in the same order each time. A key stands for its value
// too.
type lister func(*load.Files) []*yaml.Node

// RecoveryStep starts the names of the waits that a hunt adds after a fault. They are never taken out.
const RecoveryStep = "hunt-recovery-"

// partsOf has each key of a mapping with its value, or each item of a list alone.
func partsOf(node *yaml.Node) [][]*yaml.Node {
	if node.Kind == yaml.MappingNode {
		return slices.Collect(slices.Chunk(node.Content, 2))
	}
	return slices.Collect(slices.Chunk(node.Content, 1))
}

// settings lists steps, workers, side containers, images, namespaces and the cluster's settings.
func settings(files *load.Files) (parts []*yaml.Node) {
	root, cluster := files.Scenario, scenario.Child(files.Scenario, "cluster")
	for _, step := range scenario.Child(root, "steps").Content {
		// Without the time to recover, a hunt's finding could turn into a passing outage.
		if strings.HasPrefix(scenario.Child(step, "name").Value, RecoveryStep) {
			continue
		}
		parts = append(append(parts, step), scenario.Child(scenario.Child(step, "repeat"), "steps").Content...)
	}
	nodes := scenario.Child(cluster, "nodes").Content
	parts = slices.Concat(parts, nodes[min(1, len(nodes)):], scenario.Child(root, "sidecars").Content,
		scenario.Child(root, "images").Content, scenario.Child(root, "namespaces").Content)
	for _, pair := range partsOf(cluster) {
		if pair[0].Value != "nodes" {
			parts = append(parts, pair[0])
		}
	}
	return parts
}

func documents(files *load.Files) (parts []*yaml.Node) {
	for _, name := range slices.Sorted(maps.Keys(files.Manifests)) {
		parts = append(parts, files.Manifests[name]...)
	}
	return parts
}

// needed are keys without which the API server would only reject an object.
var needed = strings.Fields("apiVersion kind metadata name image spec template selector matchLabels containers")

// fieldsAt lists the keys and the items of lists that are so deep in a manifest. Containers are among those.
// What is needed does not count as a level, so that the first is a pod's own fields.
func fieldsAt(depth int) lister {
	return func(files *load.Files) (parts []*yaml.Node) {
		for _, document := range documents(files) {
			parts = append(parts, below(document, depth)...)
		}
		return parts
	}
}

func below(node *yaml.Node, depth int) (parts []*yaml.Node) {
	for _, part := range partsOf(node) {
		switch key, value := part[0], part[len(part)-1]; {
		case node.Kind == yaml.MappingNode && slices.Contains(needed, key.Value),
			node.Kind == yaml.SequenceNode && len(node.Content) == 1:
			parts = append(parts, below(value, depth)...)
		case depth == 0:
			parts = append(parts, key)
		default:
			parts = append(parts, below(value, depth-1)...)
		}
	}
	return parts
}

// without returns the scenario without some parts of a list. It fails if that is no longer valid.
func without(s *scenario.Scenario, list lister, removed []int) (*scenario.Scenario, error) {
	return load.Edit(s, func(files *load.Files) {
		parts, gone := list(files), map[*yaml.Node]bool{}
		for _, index := range removed {
			gone[parts[index]] = true
		}
		for name, all := range files.Manifests {
			holder := &yaml.Node{Content: all}
			prune(holder, gone)
			files.Manifests[name] = holder.Content
		}
		for _, step := range scenario.Child(files.Scenario, "steps").Content {
			if left, isFile := files.Manifests[path.Clean(appliedFile(step))]; isFile && len(left) == 0 {
				gone[step] = true
			}
		}
		prune(files.Scenario, gone)
		for _, pair := range partsOf(files.Scenario) {
			if key, value := pair[0], pair[1]; value.Kind != yaml.ScalarNode && len(value.Content) == 0 {
				gone[key] = true
			}
		}
		prune(files.Scenario, gone) // the keys that have been left with nothing
	})
}

func appliedFile(step *yaml.Node) string {
	apply := scenario.Child(step, "apply")
	return apply.Value + scenario.Child(apply, "file").Value
}

func prune(node *yaml.Node, gone map[*yaml.Node]bool) {
	var kept []*yaml.Node
	for _, part := range partsOf(node) {
		if !gone[part[0]] {
			prune(part[len(part)-1], gone)
			kept = append(kept, part...)
		}
	}
	node.Content = kept
}

// unnamed lists the documents whose names the scenario file does not have, nor any document that it names.
func unnamed(files *load.Files) (indices []int) {
	text, _ := load.Marshal(files.Scenario) // it was read a moment ago
	all, named := documents(files), map[int]bool{}
	for found := true; found; {
		found = false
		words := strings.FieldsFunc(string(text),
			func(r rune) bool { return strings.ContainsRune(" \n,:/{}[]\"'*=", r) })
		for i, document := range all {
			name := scenario.Child(scenario.Child(document, "metadata"), "name").Value
			if !named[i] && (slices.Contains(words, name) || slices.Contains(words, name+"-") ||
				slices.Contains(words, name+"-0")) {
				more, _ := load.Marshal(document)
				text, named[i], found = append(text, more...), true, true
			}
		}
	}
	for i := range all {
		if !named[i] {
			indices = append(indices, i)
		}
	}
	return indices
}

// flattened returns the scenario with each kustomize and helm step as an apply of its objects, which can then be
// removed one by one. One that has kept a variable out of its files stays as it is, since the objects would have its
// value.
func flattened(s *scenario.Scenario) (*scenario.Scenario, error) {
	// An apply neither waits nor tests, and leaves no release for a later step.
	needsHelm := func(step scenario.Step) bool {
		return step.Helm != nil && (step.Helm.Chart == "" || step.Helm.Wait || step.Helm.Test)
	}
	if len(s.Overrides()) > 0 || slices.ContainsFunc(s.AllSteps(), needsHelm) {
		return s, nil
	}
	return load.Edit(s, func(files *load.Files) {
		for i, written := range scenario.Child(files.Scenario, "steps").Content {
			step := s.Steps[i]
			if step.Kustomize == nil && step.Helm == nil || step.Delivery() != (scenario.Delivery{}) {
				continue
			}
			name := fmt.Sprintf("step-%d.yaml", i+1)
			var objects []*yaml.Node
			for _, m := range step.Manifests {
				objects = append(objects, load.Portable(m))
			}
			files.Manifests[name] = objects
			scenario.RemoveChild(written, "kustomize", "helm")
			scenario.SetChild(written, "apply", scenario.Encode(name))
			if kept := s.KeptNamespaces(); len(kept) > 0 {
				scenario.SetChild(files.Scenario, "namespaces", scenario.Encode(kept))
			}
		}
	})
}

// withoutFaults returns the scenario with its fault steps taken out.
func withoutFaults(s *scenario.Scenario) (*scenario.Scenario, error) {
	return load.Edit(s, func(files *load.Files) {
		steps := scenario.Child(files.Scenario, "steps")
		steps.Content = slices.DeleteFunc(steps.Content,
			func(step *yaml.Node) bool { return scenario.Child(step, "fault").Kind == yaml.MappingNode })
	})
}
