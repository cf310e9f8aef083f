package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/release"
)

// Previous is a release to upgrade from: the newest one of the minor before the target's.
const Previous = "previous"

// AllNodes is the whole cluster, as an upgrade names it.
const AllNodes = "all"

// Upgrade takes a cluster, or a part of it, to the case's release.
type Upgrade struct {
	Nodes      string   `yaml:"nodes" required:"true" shorthand:"true" doc:"all, control-plane, node or node/NAME."`
	Drain      bool     `yaml:"drain" doc:"Drains each node first. With all, it also goes through each minor in between."`
	To         string   `yaml:"to" doc:"With all and drain: the minor to stop at, if the case's release is later."`
	PodTimeout Duration `yaml:"podTimeout" doc:"How long a drain waits for one pod to go, or to be replaced. Default: 90s."`
}

func (u Upgrade) String() string {
	text := "upgrade " + u.Nodes
	if u.To != "" {
		text += " to " + u.To
	}
	if u.Drain {
		text += " (drain)"
	}
	return text
}

// ControlPlane says whether it upgrades that.
func (u Upgrade) ControlPlane() bool { return u.Nodes == AllNodes || u.Nodes == "control-plane" }

// Kubelets names the nodes of a cluster whose kubelets it upgrades, in order.
func (u Upgrade) Kubelets(c Cluster) []string {
	switch nodes := c.NodeNames(); u.Nodes {
	case AllNodes:
		return nodes
	case "control-plane":
		return nil
	case "node":
		return []string{c.DefaultNode()}
	}
	return []string{strings.TrimPrefix(u.Nodes, "node/")}
}

// ByMinor says whether it goes through each minor in turn.
func (u Upgrade) ByMinor() bool { return u.Drain && u.Nodes == AllNodes }

// StopsBefore says whether its `to` ends it short of a release.
func (u Upgrade) StopsBefore(v release.Version) bool {
	last, err := release.ParseVersion(u.To)
	return err == nil && last.Minor < v.Minor
}

// UpgradePath has the releases that a cluster has yet to go through. The last is the case's.
type UpgradePath struct {
	Releases []release.Version
	// taken counts those that the whole cluster has reached by minor.
	taken int
}

// Take returns the releases that the next upgrade step installs, one after the other.
func (p *UpgradePath) Take(u Upgrade) []release.Version {
	if !u.ByMinor() {
		return p.Releases[max(0, len(p.Releases)-1):]
	}
	stops := slices.DeleteFunc(slices.Clone(p.Releases[p.taken:]), u.StopsBefore)
	p.taken += len(stops)
	return stops
}

// UpgradesByMinor says whether a step goes through each minor in turn.
func (s *Scenario) UpgradesByMinor() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Upgrade != nil && step.Upgrade.ByMinor() })
}

// PodLimit is how long a drain waits for one pod.
func (s *Scenario) PodLimit(u Upgrade) time.Duration {
	return cmp.Or(time.Duration(u.PodTimeout), s.Stretch(90*time.Second))
}
