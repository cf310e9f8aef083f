package app

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// OwnNamespace is the variable for a run's own namespace.
const OwnNamespace = "((namespace))"

// qualifiers are the ways in which a text names a namespace: for an account, a Service, an API path, or a field.
var qualifiers = []*regexp.Regexp{
	regexp.MustCompile(`(serviceaccounts?[:=]|/namespaces/|\bnamespace["']? ?[=:] ?["']?)([a-z0-9-]+)()`),
	regexp.MustCompile(`([a-z0-9]\.)([a-z0-9-]+)(\.svc\b)`),
}

// InOwnNamespace rewrites a text's references to any of those namespaces.
func InOwnNamespace(text string, namespaces []string) string {
	for _, qualifier := range qualifiers {
		text = qualifier.ReplaceAllStringFunc(text, func(reference string) string {
			if parts := qualifier.FindStringSubmatch(reference); slices.Contains(namespaces, parts[2]) {
				return parts[1] + OwnNamespace + parts[3]
			}
			return reference
		})
	}
	return text
}

// merge moves an object out of those namespaces into the run's own, with all of its references to them.
func merge(object *yaml.Node, namespaces []string) {
	if slices.Contains(namespaces, at(object, "metadata", "namespace").Value) {
		remove(object, "metadata", "namespace")
	}
	name := at(object, "metadata", "name")
	if at(object, "kind").Value == "Namespace" && slices.Contains(namespaces, name.Value) {
		name.SetString(OwnNamespace)
	}
	scenario.EachValue(object, func(node *yaml.Node) {
		for _, key := range []string{"namespace", "kubernetes.io/metadata.name"} {
			if value := at(node, key); slices.Contains(namespaces, value.Value) {
				value.SetString(OwnNamespace)
			}
		}
		node.Value = InOwnNamespace(node.Value, namespaces)
	})
}
