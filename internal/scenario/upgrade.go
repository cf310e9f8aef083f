package scenario

import (
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/release"
)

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

func (v validator) checkUpgrade(s Step, _ []Step) {
	v.checkTarget(s.of("upgrade"), "upgrade", s.Upgrade, "all", "control-plane", "node", "node/")
	switch {
	case HasVariable(s.Upgrade):
		v.addf(s.of("upgrade"), "what to upgrade must be known before the run; write it out")
	case v.Cluster.UpgradeFrom == "":
		v.addf(s.of("upgrade"), "an upgrade needs a release to start from; add `cluster: {upgradeFrom: previous}`")
	}
}

func (v validator) checkUpgradeFrom() {
	from, line := v.Cluster.UpgradeFrom, v.Cluster.of("upgradeFrom")
	if from == "" {
		return
	}
	if _, err := release.ParseVersion(from); err != nil && from != Previous {
		v.addf(line, "upgradeFrom cannot be %q; write previous, or a release such as 1.33.4", from)
	}
	upgrades := slices.ContainsFunc(v.Steps, func(s Step) bool { return s.Upgrade != "" })
	if !upgrades && !v.Case.IsControl() {
		v.addf(line, "no step upgrades the cluster, so the verdict would be about the old release; add `- upgrade: all`")
	}
}
