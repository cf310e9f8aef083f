package scenario

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"
)

// Document is YAML that is passed on to Kubernetes.
type Document struct {
	node *yaml.Node
	// Verbatim is set if it has no variables, whatever it looks like.
	Verbatim bool
}

// DocumentOf wraps a mapping, which must not be changed afterwards.
func DocumentOf(node *yaml.Node) Document { return Document{node: node} }

// Node is the document itself, which must not be changed.
func (d Document) Node() *yaml.Node { return d.node }

// JSON reads the document as kubectl would. An absent one is nil.
func (d Document) JSON() ([]byte, error) {
	if d.node == nil {
		return nil, nil
	}
	text, err := yaml.Marshal(d.node)
	if err != nil {
		return nil, err
	}
	return kyaml.YAMLToJSON(text)
}

var (
	endsInZero = regexp.MustCompile(`^\d+\.\d+0$`)
	// A chart prints 20240101 as 2.0240101e+07, and 0644 as 420.
	misprinted = regexp.MustCompile(`^(-?\d{7,}|0\d+)$`)
)

// VersionsAsText keeps a chart from getting 1.1 for 1.10, or a variable in any other spelling than its own.
func (d Document) VersionsAsText() Document {
	if d.node == nil {
		return d
	}
	d.node = Vars{}.ExpandNode(d.node)
	EachValue(d.node, func(node *yaml.Node) {
		if fromVariable := node.Tag == ""; endsInZero.MatchString(node.Value) ||
			fromVariable && misprinted.MatchString(node.Value) {
			keepAsText(node)
		}
	})
	return d
}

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
