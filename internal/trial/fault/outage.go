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

// State is what the faults are doing to the cluster.
type State struct {
	// Down is what is expected to be down now, and Touched all that any fault has had down.
	Down, Touched Outages
	// Changes grows whenever a fault begins or ends.
	Changes int
	// Pending is set while a fault is beginning, ending, or waiting for the end of its `for`.
	Pending bool
	// Err is the failure to undo a fault whose time was up.
	Err error
}

// State returns the present state.
func (in *Injector) State() State {
	in.mu.Lock()
	defer in.mu.Unlock()
	down := in.downNow(true)
	pending := len(in.changing) > 0 ||
		slices.ContainsFunc(in.active, func(e *effect) bool { return e.timed && !e.over })
	return State{Down: down, Touched: slices.Clone(in.touched), Changes: in.changes, Pending: pending, Err: in.failure}
}

// Excuses says whether the faults may have made the recorder lose a source.
func (in *Injector) Excuses(source timeline.Source) bool {
	return in.State().Down.coverSource(source, in.controlPlanes)
}

// downNow is what is expected to be down, and perhaps what only may be. The caller has the lock.
func (in *Injector) downNow(withDoubts bool) Outages {
	down := slices.Clone(in.declared)
	for _, e := range in.changing {
		down = append(down, e.restarts...)
	}
	for _, e := range slices.Concat(in.active, in.changing) {
		down = append(down, e.down...)
		if withDoubts {
			down = append(down, e.doubts...)
		}
	}
	return down.withQuorum(in.controlPlanes)
}

// held is what will not come back by itself, and so is not waited for.
func (in *Injector) held() Outages {
	down := slices.Clone(in.declared)
	for _, e := range in.activeNow() {
		down = slices.Concat(down, e.down, e.doubts)
	}
	return down.withQuorum(in.controlPlanes)
}

// keptDown says whether a fault surely keeps a component of a node from working. `breaks` only allows for that.
func (in *Injector) keptDown(node, component string) bool {
	var down Outages
	for _, e := range in.activeNow() {
		down = append(down, e.down...)
	}
	return down.withQuorum(in.controlPlanes).Cover(node, component)
}

// isUp says whether no fault keeps a node from running.
func (in *Injector) isUp(node backend.Machine) bool {
	return !in.held().Cover(node.Info().Name, backend.ComponentNode)
}

// hasAPI says whether no fault keeps every API server from answering.
func (in *Injector) hasAPI() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return !in.downNow(false).coverAPI(in.controlPlanes)
}
