package fault

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
)

func killNode(in *Injector, node backend.Machine) *effect {
	return in.ofNode(node, &effect{
		apply:   stop(node, 0),
		undo:    start(node),
		witness: staysDown(node),
		overlap: overlap{holds: wholeMachine, wipes: true},
	})
}

func pauseNode(in *Injector, node backend.Machine) *effect { return in.ofNode(node, pause(node)) }

func rebootNode(in *Injector, node backend.Machine) *effect {
	reboot := inOrder(stop(node, 5*time.Second), start(node))
	return in.ofNode(node, &effect{
		apply:   reboot,
		witness: done("took the node down and up again"),
		overlap: overlap{starts: wholeMachine, wipes: true},
	})
}

func (in *Injector) ofNode(node backend.Machine, e *effect) *effect {
	name := node.Info().Name
	e.machine, e.down = node, Outages{{Node: name, Component: backend.ComponentNode}}
	e.settle = func(ctx context.Context) error {
		return kube.Poll(ctx, 5*pollPause, func() error {
			held := in.held()
			if held.Cover(name, backend.ComponentNode) {
				return nil
			}
			status, err := backend.NodeStatus(ctx, node, 0)
			for _, c := range status.Components {
				if c.Problem != "" && !held.Cover(name, c.Name) {
					err = errors.Join(err, fmt.Errorf("the %s %s", c.Name, c.Problem))
				}
			}
			return err
		})
	}
	return in.aimedAtPods(node, e)
}

// staysDown is the witness of a fault that stops or pauses a machine.
func staysDown(m backend.Machine) witness {
	return func(ctx context.Context) (sighting, error) {
		seen := sighting{met: 1, text: "kept it down"}
		state, err := m.State(ctx)
		if state.Running && !state.Paused {
			seen.lapsed = m.Info().Name + " is running again"
		}
		return seen, err
	}
}

func pause(m backend.Machine) *effect {
	return &effect{
		apply: setPaused(m, true), undo: setPaused(m, false), witness: staysDown(m),
		overlap: overlap{holds: wholeMachine, freezes: true},
	}
}

func setPaused(m backend.Machine, paused bool) operation {
	return func(ctx context.Context) error {
		state, err := m.State(ctx)
		if err != nil || state.Paused == paused {
			return err
		}
		if err := m.SetPaused(ctx, paused); err != nil {
			return err
		}
		state, err = m.State(ctx)
		if err == nil && state.Paused != paused {
			err = fmt.Errorf("%s has not changed its state", m.Info().Container)
		}
		return err
	}
}

func stop(m backend.Machine, grace time.Duration) operation {
	return func(ctx context.Context) error {
		if err := m.Stop(ctx, grace); err != nil {
			return err
		}
		state, err := m.State(ctx)
		if err == nil && state.Running {
			err = fmt.Errorf("%s is still running", m.Info().Container)
		}
		return err
	}
}

// start insists on the old address, which the others have in their hosts files and routes.
func start(m backend.Machine) operation {
	return func(ctx context.Context) error {
		if err := m.Start(ctx); err != nil {
			return err
		}
		state, err := m.State(ctx)
		info, now := m.Info(), []netip.Addr{state.Address, state.Address6}
		lost := slices.DeleteFunc(info.AllAddresses(), func(old netip.Addr) bool { return slices.Contains(now, old) })
		switch {
		case err != nil:
			return err
		case !state.Running:
			return fmt.Errorf("%s %s", info.Container, state.Problem())
		case len(lost) > 0:
			return fmt.Errorf("%s came back without its address %s; have only one container stopped at a time",
				info.Container, lost[0])
		}
		return nil
	}
}
