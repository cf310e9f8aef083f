package scenario

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// EachValue visits a node and all that is in it.
func EachValue(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		EachValue(child, visit)
	}
}

// Child returns the value of a key, or an empty node.
func Child(node *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(node.Content, 2) {
		if node.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return &yaml.Node{Tag: "!!null"}
}

// SetChild gives a key of a mapping a value.
func SetChild(mapping *yaml.Node, key string, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			mapping.Content[i+1] = value
			return
		}
	}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: max(1, mapping.Line)},
		value)
}

// RemoveChild takes keys out of a mapping.
func RemoveChild(mapping *yaml.Node, keys ...string) {
	for i := len(mapping.Content) - 2; i >= 0 && mapping.Kind == yaml.MappingNode; i -= 2 {
		if slices.Contains(keys, mapping.Content[i].Value) {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
		}
	}
}
