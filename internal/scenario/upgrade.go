package scenario

import "strings"

// Previous is a release to upgrade from: the newest one of the minor before the target's.
const Previous = "previous"

// Upgrade is the part of a cluster that a step takes to the target release.
type Upgrade struct {
	ControlPlane bool
	// Kubelets names the nodes whose kubelets follow, in order.
	Kubelets []string
}

// UpgradeOf spells out an upgrade step.
func (c Cluster) UpgradeOf(step Step) Upgrade {
	nodes := c.NodeNames()
	switch step.Upgrade {
	case "":
		return Upgrade{}
	case "all":
		return Upgrade{ControlPlane: true, Kubelets: nodes}
	case "control-plane":
		return Upgrade{ControlPlane: true}
	case "node":
		return Upgrade{Kubelets: []string{nodes[min(1, len(nodes)-1)]}}
	}
	return Upgrade{Kubelets: []string{strings.TrimPrefix(step.Upgrade, "node/")}}
}
