package fault

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
)

// StartedAnewBy lists the static pods that a new process of a component may start again. A new kubelet does so
// if it gives them other UIDs, as 1.34 does, or their containers other hashes.
func (in *Injector) StartedAnewBy(node backend.Machine, name string) []string {
	if name != "kubelet" || !slices.Contains(in.controlPlanes, node) {
		return nil
	}
	return []string{"etcd", "apiserver", "controller-manager", "scheduler"}
}

// replacePause is long, since each check starts a process on the node. Checking without a break takes a whole core
// from the component that is starting.
const replacePause = 800 * time.Millisecond

// Replace lets do end a component and start another in its place, and waits until that is healthy.
// It is no fault, but the component is expected to be down meanwhile.
func (in *Injector) Replace(
	ctx context.Context, node backend.Machine, name string, do func(context.Context) error,
) error {
	for _, active := range in.activeNow() {
		if active.down.Cover(node.Info().Name, name) {
			return fmt.Errorf("the fault %q has it down; end that first with `for`", active.text)
		}
	}
	c := in.component(node, name)
	e := &effect{down: c.outage()}
	steps := []operation{do, in.pollHealth(c, replacePause)}
	if statics := in.StartedAnewBy(node, name); len(statics) > 0 {
		for _, static := range statics {
			e.down = append(e.down, in.component(node, static).outage()...)
		}
		steps = append(steps, in.waitSteady(node))
	}
	in.update(func() { in.changing = append(in.changing, e) })
	defer in.finishChange(e)
	if err := inOrder(steps...)(ctx); err != nil || in.balancer == nil || !in.hitsControlPlane(e) {
		return err
	}
	// The next node's turn comes only once this one serves again.
	return inOrder(in.awaitBalancer, in.awaitRenewals)(ctx)
}

// steadyFor is how long the processes of a node must have lasted on a quiet host. A slow one gets up to
// maxSlowdown times as long.
const steadyFor, maxSlowdown = 5 * time.Second, 4

// waitSteady waits until the components of a node have been healthy, and the same processes, for a while.
// One that is healthy now may be an old process that the kubelet has yet to replace.
func (in *Injector) waitSteady(node backend.Machine) operation {
	return func(ctx context.Context) error {
		var last map[string]int
		var since time.Time
		return kube.Poll(ctx, replacePause, func() error {
			pids, slowdown, err := in.healthyProcesses(ctx, node)
			if err != nil || since.IsZero() || !maps.Equal(pids, last) {
				last, since = pids, time.Now()
			}
			needed := time.Duration(float64(in.scenario.Stretch(steadyFor)) * min(max(1, slowdown), maxSlowdown))
			if err == nil && time.Since(since) < needed {
				return errors.New("the control plane keeps restarting")
			}
			return err
		})
	}
}

// healthyProcesses leaves out the components that a fault, or the bug, keeps down.
func (in *Injector) healthyProcesses(ctx context.Context, node backend.Machine) (map[string]int, float64, error) {
	status, err := backend.NodeStatus(ctx, node, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("asking node %s about its components: %w", node.Info().Name, err)
	}
	pids := map[string]int{}
	for _, c := range status.Components {
		if in.held().Cover(node.Info().Name, c.Name) {
			continue
		}
		if c.Problem != "" {
			return nil, 0, fmt.Errorf("the %s %s", c.Name, c.Problem)
		}
		pids[c.Name] = c.PID
	}
	return pids, status.Slowdown, nil
}
