package kind

import (
	"context"
	"errors"
	"time"

	"github.com/relapse-project/relapse/internal/clock"
)

// shareClock puts the nodes on one clock, if the cluster is to have its own. On a host that does not allow that, they
// stay on the host's.
func (c *Cluster) shareClock(ctx context.Context) {
	if !c.shape.OwnClock {
		return
	}
	shared, members := clock.New(ctx, c.site.Engine.Stretch(time.Minute)), make([]*clock.Member, len(c.nodes))
	err := c.eachNode(func(i int, node *Node) (err error) {
		members[i], err = shared.Add(ctx, node.NodeName, node.Container)
		return err
	})
	if lost, failed := errors.AsType[*clock.LostError](err); failed {
		shared.Close()
		c.noClock = lost.Reason
		return
	}
	c.clock = shared
	for i, node := range c.nodes {
		node.Clock = members[i]
	}
}
