package fault

import (
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Outage is a side container, or a component of one node or of any, that is expected to be down.
type Outage struct{ Node, Component, Sidecar string }

// Outages is all that is expected to be down.
type Outages []Outage

// dependents lists what cannot be healthy without each component.
var dependents = map[string][]string{
	"kubelet":   {backend.ComponentReady, backend.ComponentAddon},
	"runtime":   {"kubelet", backend.ComponentReady, backend.ComponentAddon},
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

// coverAPI says whether the API server of each of the nodes may be down.
func (all Outages) coverAPI(controlPlanes []backend.Machine) bool {
	return !slices.ContainsFunc(controlPlanes,
		func(m backend.Machine) bool { return !all.Cover(m.Info().Name, "apiserver") })
}

// withQuorum adds that no member of etcd serves while most of them are down.
func (all Outages) withQuorum(controlPlanes []backend.Machine) Outages {
	down := slices.DeleteFunc(slices.Clone(controlPlanes),
		func(m backend.Machine) bool { return !all.Cover(m.Info().Name, "etcd") })
	if len(controlPlanes) > 1 && len(down) > len(controlPlanes)/2 {
		return append(slices.Clip(all), Outage{Component: "etcd"})
	}
	return all
}

// coverSource says whether the recorder may have lost a source.
func (all Outages) coverSource(source timeline.Source, controlPlanes []backend.Machine) bool {
	switch {
	case source.Kind != "":
		return len(controlPlanes) > 0 && all.coverAPI(controlPlanes)
	case source.Node != "":
		return all.Cover(source.Node, backend.ComponentNode)
	}
	return all.CoverSidecar(source.Journal + source.Log)
}
