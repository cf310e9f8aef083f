package fault

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

func stopSidecar(in *Injector, s backend.Sidecar) *effect {
	return in.ofSidecar(s, &effect{
		apply: stop(s, time.Second), undo: start(s), witness: staysDown(s), overlap: overlap{holds: wholeMachine},
	})
}

func pauseSidecar(in *Injector, s backend.Sidecar) *effect { return in.ofSidecar(s, pause(s)) }

func (in *Injector) ofSidecar(s backend.Sidecar, e *effect) *effect {
	name := s.Info().Name
	e.machine, e.down = s, Outages{{Sidecar: name}}
	e.settle = func(ctx context.Context) error {
		if in.held().CoverSidecar(name) {
			return nil
		}
		if err := s.WaitReady(ctx); err != nil && !in.held().CoverSidecar(name) {
			return err
		}
		return nil // or another fault has taken it down meanwhile
	}
	if in.asks(func(need scenario.Need) bool { return need.Machine == name && need.Source != scenario.NodeJournal }) {
		return e
	}
	return in.aimedAtClients(s, e)
}

// aimedAtClients adds to the witness of a fault on a side container. It is met by the connections of nodes and
// pods that were open as it began, or have been tried since. A runtime opens new ones for each pull, and leaves the
// last pull's open, so for a registry only new ones count. One must be for the audience.
func (in *Injector) aimedAtClients(s backend.Sidecar, e *effect) *effect {
	isRegistry := in.isRegistry(s.Info().Name)
	var idle []flow
	met := map[flow]bool{}
	asked := in.audienceOf()
	apply, look := e.apply, e.witness
	e.apply = func(ctx context.Context) error {
		for _, f := range in.flowsWith(ctx, s) {
			inUse := f.open && !isRegistry
			if f.open = false; inUse {
				met[f] = true
			} else {
				idle = append(idle, f)
			}
		}
		return apply(ctx)
	}
	e.witness = func(ctx context.Context) (sighting, error) {
		for _, f := range in.flowsWith(ctx, s) {
			if f.open = false; !slices.Contains(idle, f) {
				met[f] = true
			}
		}
		held, err := look(ctx)
		seen := counted("met", len(met), "connection", "connections")
		seen.advice, seen.lapsed = "check that a pod or a node uses the side container while the fault lasts",
			held.lapsed
		var clients []netip.Addr
		for f := range met {
			clients = append(clients, f.client.Addr())
		}
		asked.refresh(ctx)
		if !isRegistry {
			seen = asked.qualifyClients(seen, clients)
		}
		return seen, err
	}
	if isRegistry {
		return in.aimedAtPulls(s.Info().Name, e)
	}
	return e
}

// flowsWith leaves out a node that does not answer. What cannot be seen does not count.
func (in *Injector) flowsWith(ctx context.Context, s backend.Sidecar) (flows []flow) {
	for _, address := range s.Info().AllAddresses() {
		ofOthers := func(f flow) bool { return f.server != address && f.client.Addr() != address }
		for _, node := range in.cluster.Nodes() {
			if in.isUp(node) {
				text, _ := machines.Output(ctx, node, "sh", "-c", flowsScript, "sh", protocol.StackOf(address).Name)
				flows = append(flows, slices.DeleteFunc(parseFlows(text), ofOthers)...)
			}
		}
	}
	return flows
}
