package probe

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// staleWorkloads lists those whose pods a move leaves running, though it changes a ConfigMap or a Secret of theirs.
func staleWorkloads(old, next *scenario.Scenario) []scenario.Manifest {
	keeps := func(m scenario.Manifest, path ...string) bool {
		return slices.ContainsFunc(old.Manifests(), func(before scenario.Manifest) bool {
			return before.Ref() == m.Ref() && before.Name == m.Name && before.Home == m.Home &&
				sameValue(field(before, path...), field(m, path...))
		})
	}
	changed := slices.DeleteFunc(next.Manifests(), func(m scenario.Manifest) bool {
		return m.Kind != "ConfigMap" && m.Kind != "Secret" || keeps(m, "data") && keeps(m, "stringData") &&
			keeps(m, "binaryData")
	})
	return slices.DeleteFunc(workloads(next), func(m scenario.Manifest) bool {
		rollsOut := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, m.Kind)
		return !rollsOut || !keeps(m, "spec", "template") ||
			!slices.ContainsFunc(changed, func(config scenario.Manifest) bool { return reads(m, config) })
	})
}

func sameValue(a, b *yaml.Node) bool {
	first, _ := scenario.DocumentOf(a).JSON() // checked on loading
	second, _ := scenario.DocumentOf(b).JSON()
	return bytes.Equal(first, second)
}

// referenceKeys has, by kind, the keys of a pod's spec under which it names such an object.
var referenceKeys = map[string][]string{
	"ConfigMap": {"configMap", "configMapRef", "configMapKeyRef"}, "Secret": {"secret", "secretRef", "secretKeyRef"},
}

func reads(workload, config scenario.Manifest) (found bool) {
	scenario.EachValue(field(workload, "spec", "template", "spec"), func(node *yaml.Node) {
		for _, key := range referenceKeys[config.Kind] {
			reference := scenario.Child(node, key)
			found = found || scenario.Child(reference, "name").Value+scenario.Child(reference,
				"secretName").Value == config.Name
		}
	})
	return found && workload.Home == config.Home
}
