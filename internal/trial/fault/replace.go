package fault

import (
	"context"
	"fmt"

	"github.com/relapse-project/relapse/internal/backend"
)

// Replace lets do end a component and start another in its place, and waits until that is healthy.
// It is no fault, but the component is expected to be down meanwhile.
func (in *Injector) Replace(ctx context.Context, node backend.Machine, name string, do func(context.Context) error) error {
	for _, active := range in.activeNow() {
		if active.down.Cover(node.Info().Name, name) {
			return fmt.Errorf("the fault %q has it down; end that first with `for`", active.text)
		}
	}
	c := in.component(node, name)
	e := &effect{down: c.outage()}
	steps := []operation{do, in.waitHealthy(c)}
	// A new kubelet may give static pods new UIDs, as 1.34 does, and then starts them anew.
	if name == "kubelet" && node == in.cluster.Nodes()[0] {
		for _, static := range []string{"etcd", "apiserver", "controller-manager", "scheduler"} {
			e.down, steps = append(e.down, in.component(node, static).outage()...), append(steps, in.waitHealthy(in.component(node, static)))
		}
	}
	in.update(func() { in.changing = append(in.changing, e) })
	defer in.finishChange(e)
	return inOrder(steps...)(ctx)
}
