package fault

import (
	"slices"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Outage is a side container, or a part of one node or of any, that is expected to be down.
type Outage struct{ Node, Part, Sidecar string }

// Outages is all that is expected to be down.
type Outages []Outage

// dependents lists what cannot be well without each part.
var dependents = map[string][]string{
	"kubelet":   {cluster.PartReady},
	"runtime":   {"kubelet", cluster.PartReady},
	"etcd":      {"apiserver", "controller-manager", "scheduler"},
	"apiserver": {"controller-manager", "scheduler"},
}

// Cover says whether a part of a node may be down.
func (all Outages) Cover(node, part string) bool {
	return slices.ContainsFunc(all, func(o Outage) bool {
		return o.Sidecar == "" && (o.Node == "" || o.Node == node) &&
			(o.Part == part || o.Part == cluster.PartNode || slices.Contains(dependents[o.Part], part))
	})
}

// CoverSidecar says whether a side container may be down.
func (all Outages) CoverSidecar(name string) bool { return slices.Contains(all, Outage{Sidecar: name}) }

// CoverSource says whether the recorder may have lost a source.
func (all Outages) CoverSource(source timeline.Source) bool {
	switch {
	case source.Kind != "":
		return all.Cover(protocol.ControlPlane, "apiserver")
	case source.Node != "":
		return all.Cover(source.Node, cluster.PartNode)
	}
	return all.CoverSidecar(source.Journal + source.Log)
}
