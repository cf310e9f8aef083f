package scenario

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// StorageClass is the name of the default class, as in plain kind.
const StorageClass = "standard"

// NeedsStorage says whether the cluster gets a default StorageClass. A scenario that brings volumes or
// classes of its own does not by itself, since the default class would keep its claims from binding to those.
func (s *Scenario) NeedsStorage() bool {
	if s.Cluster.Storage != nil {
		return *s.Cluster.Storage
	}
	manifests := s.Manifests()
	bringsOwn := slices.ContainsFunc(manifests,
		func(m Manifest) bool { return m.Kind == "PersistentVolume" || m.Kind == "StorageClass" })
	unrendered := slices.ContainsFunc(s.AllSteps(), func(step Step) bool { return step.Preview.Failure != "" })
	return !bringsOwn && (unrendered || slices.ContainsFunc(manifests, func(m Manifest) bool {
		return slices.ContainsFunc(claimsIn(m), func(claim *yaml.Node) bool {
			spec := Child(claim, "spec")
			class := Child(spec, "storageClassName")
			return Child(spec, "volumeName").Value == "" && (class.Tag == "!!null" || class.Value == StorageClass)
		})
	}))
}

func claimsIn(m Manifest) (claims []*yaml.Node) {
	switch m.Kind {
	case "PersistentVolumeClaim":
		return []*yaml.Node{m.Body.node}
	case "CustomResourceDefinition":
		return nil
	}
	EachValue(m.Body.node, func(node *yaml.Node) {
		claims = append(claims, Child(node, "volumeClaimTemplates").Content...)
		if template := Child(node, "volumeClaimTemplate"); template.Kind == yaml.MappingNode {
			claims = append(claims, template)
		}
	})
	return claims
}
