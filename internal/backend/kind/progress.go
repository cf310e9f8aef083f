package kind

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/backend/kind/stall"
)

// stallLimit is how long an ordinary host may take over one milestone of a start.
const stallLimit = 2 * time.Minute

// whileProgressing runs do, and ends its context once the nodes have stopped getting anywhere.
func (c *Cluster) whileProgressing(ctx context.Context, do func(context.Context) error) error {
	return stall.Wait(ctx, c.site.Engine.Stretch(stallLimit), c.milestones, do)
}

func (c *Cluster) milestones(ctx context.Context) []string {
	reached := make([][]string, len(c.nodes))
	_ = c.eachNode(func(i int, node *Node) error {
		reached[i] = node.milestones(ctx)
		return nil
	})
	return slices.Concat(reached...)
}

// milestones has no process ids, so a component that keeps crashing makes no progress.
func (n *Node) milestones(ctx context.Context) []string {
	status, err := n.status(ctx, 0)
	if err != nil {
		return nil
	}
	reached := []string{n.NodeName + " answers"}
	for _, program := range status.Programs {
		reached = append(reached, fmt.Sprintf("%s runs %s", n.NodeName, program))
	}
	for _, component := range status.Components {
		if component.Problem == "" {
			reached = append(reached, fmt.Sprintf("the %s on %s is healthy", component.Name, n.NodeName))
		}
	}
	return reached
}
