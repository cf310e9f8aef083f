package fault

import (
	"slices"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Outage is a side container, or a component of one node or of any, that is expected to be down.
type Outage struct{ Node, Component, Sidecar string }

// Outages is all that is expected to be down.
type Outages []Outage

// dependents lists what cannot be healthy without each component.
var dependents = map[string][]string{
	"kubelet":   {backend.ComponentReady},
	"runtime":   {"kubelet", backend.ComponentReady},
	"etcd":      {"apiserver", "controller-manager", "scheduler"},
	"apiserver": {"controller-manager", "scheduler"},
}

// Cover says whether a component of a node may be down.
func (all Outages) Cover(node, component string) bool {
	return slices.ContainsFunc(all, func(o Outage) bool {
		return o.Sidecar == "" && (o.Node == "" || o.Node == node) &&
			(o.Component == component || o.Component == backend.ComponentNode ||
				slices.Contains(dependents[o.Component], component))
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
		return all.Cover(source.Node, backend.ComponentNode)
	}
	return all.CoverSidecar(source.Journal + source.Log)
}
