package check

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/scenario"
)

// checkAddons refuses what an add-on would leave waiting for ever, which would pass for a bug.
func (v validator) checkAddons() {
	line := v.Cluster.LineOf("addons")
	if v.Cluster.Has(scenario.MetricsServer) && !v.NeedsServices() {
		v.Addf(line, "the API server reaches metrics-server through a Service; remove `services: false`")
	}
	if !v.Cluster.Has(scenario.CSI) {
		return
	}
	for _, m := range v.Manifests() {
		if what := beyondCSIDriver(m); what != "" {
			v.Addf(line, "%s/%s asks for %s, and the add-on csi only mounts %s; remove that",
				m.Kind, m.Name, what, protocol.CSIFilesystem)
		}
	}
}

func beyondCSIDriver(m scenario.Manifest) (what string) {
	if m.Kind == "CustomResourceDefinition" {
		return ""
	}
	scenario.EachValue(m.Body.Node(), func(node *yaml.Node) {
		text := func(of *yaml.Node, key string) string { return scenario.Child(of, key).Value }
		var types []string
		switch parameters := scenario.Child(node, "parameters"); protocol.CSIDriver {
		case text(node, "driver"):
			types = []string{text(node, "fsType")}
		case text(node, "provisioner"):
			types = []string{text(parameters, "fsType"), text(parameters, "csi.storage.k8s.io/fstype")}
		}
		other := func(name string) bool { return name != "" && name != protocol.CSIFilesystem }
		if at := slices.IndexFunc(types, other); at >= 0 {
			what = "the filesystem " + types[at]
		} else if text(node, "volumeMode") == "Block" {
			what = "volumeMode: Block"
		}
	})
	return what
}
