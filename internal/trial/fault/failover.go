package fault

import (
	"context"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// LiveControlPlane is a control-plane node that no fault has down or, if there is none, the first.
func (in *Injector) LiveControlPlane() backend.Machine {
	return in.controlPlanes[max(0, slices.IndexFunc(in.controlPlanes, in.isUp))]
}

// hitsControlPlane says whether a fault may take down a component of it.
func (in *Injector) hitsControlPlane(e *effect) bool {
	down := slices.Concat(e.down, e.doubts)
	return slices.ContainsFunc(in.controlPlanes, func(node backend.Machine) bool {
		return slices.ContainsFunc(scenario.ControlPlaneComponents,
			func(component string) bool { return down.Cover(node.Info().Name, component) })
	})
}

// addFailover has a fault on one of several control-plane nodes wait for the others. Without that, the next step would
// fail or not by which API server it got, and a verdict could come before any new leader had done anything.
func (in *Injector) addFailover(e *effect) {
	if in.balancer == nil || !in.hitsControlPlane(e) {
		return
	}
	e.settle = inOrder(e.settle, in.awaitBalancer, in.awaitRenewals)
	switch {
	case e.undo == nil:
	case e.timed: // its steps may be meant for the time of the election, and no verdict comes before its end
		e.failOver = in.awaitBalancer
	default:
		e.failOver = inOrder(in.awaitBalancer, in.awaitRenewals)
	}
}

// awaitBalancer waits until that uses each API server that should be well, and none that a fault keeps down.
func (in *Injector) awaitBalancer(ctx context.Context) error {
	return kube.Poll(ctx, 2*pollPause, func() error {
		serving, err := in.balancer.Serving(ctx)
		if err != nil {
			return err
		}
		for _, node := range in.controlPlanes {
			switch name := node.Info().Name; {
			case slices.Contains(serving, name) && in.keptDown(name, "apiserver"):
				return fmt.Errorf("the load balancer still uses %s", name)
			case !slices.Contains(serving, name) && !in.held().Cover(name, "apiserver"):
				return fmt.Errorf("the load balancer does not use %s", name)
			}
		}
		return nil
	})
}
