package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/kube"
)

const (
	inhibitorsScript = "systemd-inhibit --list --no-legend"
	// powerOffScript goes to logind itself. systemctl would go past it if that failed.
	powerOffScript = "busctl call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager " +
		"PowerOff b false"
	// inhibitorLimit is for a kubelet that has just started.
	inhibitorLimit = 20 * time.Second
)

// shutDownNode ends once the node is off. Without the kubelet's lock that would be a plain stop, so then it fails.
func shutDownNode(in *Injector, node backend.Machine) *effect {
	awaitInhibitor := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, in.scenario.Stretch(inhibitorLimit))
		defer cancel()
		return kube.Poll(ctx, 5*pollPause, func() error {
			locks, err := machines.Output(ctx, node, "sh", "-ec", inhibitorsScript)
			if err == nil && !strings.Contains(locks, "kubelet") {
				return errors.New("the kubelet has not asked logind to wait for it; " +
					"check its shutdownGracePeriod, or use kill for a shutdown that is not graceful")
			}
			return err
		})
	}
	powerOff := func(ctx context.Context) error {
		in.clock.Member(node.Info().Name).Leave(true) // its tracer ends with it
		return shell(node, powerOffScript)(ctx)
	}
	awaitOff := func(ctx context.Context) error {
		return kube.Poll(ctx, 2*pollPause, func() error {
			in.countDuringShutdown(ctx, node)
			state, err := node.State(ctx)
			if err == nil && state.Running {
				return fmt.Errorf("%s is still shutting down; give the step a longer timeout", node.Info().Name)
			}
			return err
		})
	}
	off := staysDown(node)
	return in.ofNode(node, &effect{
		apply: inOrder(awaitInhibitor, powerOff, awaitOff),
		undo:  inOrder(stop(node, 0), start(node)), // it may still be on its way down
		witness: func(ctx context.Context) (sighting, error) {
			seen, err := off(ctx)
			seen.text = "let the kubelet end its pods, and kept the node down"
			return seen, err
		},
		overlap: overlap{holds: wholeMachine, wipes: true},
	})
}

// countDuringShutdown notes what earlier faults meet while a node ends its pods. That they end with it is no news.
// The node counts as down by now, so only a witness that knows of shuttingDown still asks it.
func (in *Injector) countDuringShutdown(ctx context.Context, node backend.Machine) {
	in.shuttingDown = node
	defer func() { in.shuttingDown = nil }()
	for _, e := range in.witnessed {
		if e.machine != node && !slices.Contains(e.others, node) {
			continue
		}
		if seen, err := in.ask(ctx, e); err == nil && seen.met > e.seen.met {
			e.seen.met, e.seen.text, e.seen.advice = seen.met, seen.text, ""
			in.record(e, false)
		}
	}
}
