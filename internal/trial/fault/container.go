package fault

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/kube"
)

func sidecarEffect(verb string, s *sidecar.Sidecar) *effect {
	e := &effect{apply: stopper(s.Container, time.Second), undo: starter(s.Container, s.Address)}
	if verb == "pause" {
		e = pauseEffect(s.Container)
	}
	e.down, e.settle = []Outage{{Sidecar: s.Spec.Name}}, s.AwaitReady
	return e
}

func (in *Injector) nodeEffect(verb string, node *cluster.Node) *effect {
	start := starter(node.Container, node.Address)
	e := &effect{apply: stopper(node.Container, 0), undo: start}
	switch verb {
	case "pause":
		e = pauseEffect(node.Container)
	case "reboot":
		e = &effect{apply: func(ctx context.Context) error {
			if err := stopper(node.Container, 5*time.Second)(ctx); err != nil {
				return err
			}
			return start(ctx)
		}}
	}
	e.down = []Outage{{Node: node.NodeName, Part: cluster.PartNode}}
	e.settle = func(ctx context.Context) error {
		return kube.Poll(ctx, 5*pollPause, func() error {
			status, err := node.Status(ctx)
			for _, c := range status.Components {
				if c.Problem != "" && !in.declared().Cover(node.NodeName, c.Name) {
					err = errors.Join(err, fmt.Errorf("the %s %s", c.Name, c.Problem))
				}
			}
			return err
		})
	}
	return e
}

func pauseEffect(c engine.Container) *effect {
	set := func(paused bool) func(context.Context) error {
		return func(ctx context.Context) error {
			if err := c.SetPaused(ctx, paused); err != nil {
				return err
			}
			info, err := c.Inspect(ctx)
			if err == nil && info.State.Paused != paused {
				err = fmt.Errorf("%s is %s", c.Name, info.State.Status)
			}
			return err
		}
	}
	return &effect{apply: set(true), undo: set(false)}
}

func stopper(c engine.Container, grace time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := c.Stop(ctx, grace); err != nil {
			return err
		}
		info, err := c.Inspect(ctx)
		if err == nil && info.State.Running {
			err = fmt.Errorf("%s is still running", c.Name)
		}
		return err
	}
}

// starter insists on the old address, which the others have in their hosts files and routes.
func starter(c engine.Container, address netip.Addr) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := c.Start(ctx); err != nil {
			return err
		}
		now, err := c.Address(ctx)
		if err == nil && now != address {
			err = fmt.Errorf("%s came back at %s, not %s; have only one container stopped at a time", c.Name, now, address)
		}
		return err
	}
}
