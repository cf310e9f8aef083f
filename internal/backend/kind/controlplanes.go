package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/kube"
)

// kind would put its own load balancer before several control-plane nodes, whose image has to be pulled. So kind makes
// the first and the workers, and relapse has kubeadm join the others, as kind would.

func (c *Cluster) controlPlanes() []*Node { return c.nodes[:max(1, c.shape.ControlPlanes)] }

// startJoiners starts the control-plane nodes that kind does not know of.
func (c *Cluster) startJoiners(ctx context.Context) error {
	return c.eachNode(func(i int, _ *Node) error {
		if !c.shape.joinsLater(i) {
			return nil
		}
		return c.runNode(ctx, i)
	})
}

// sharedKeys are those that all control-plane nodes have in common.
var sharedKeys = strings.Fields(`ca.crt ca.key front-proxy-ca.crt front-proxy-ca.key sa.pub sa.key
	etcd/ca.crt etcd/ca.key`)

const kubeadmConfig = "/kind/kubeadm.conf"

// joinControlPlanes takes one at a time, since etcd takes one new member at a time.
func (c *Cluster) joinControlPlanes(ctx context.Context) error {
	first := c.nodes[0]
	pack := []string{"tar", "-cC", "/"}
	for _, name := range sharedKeys {
		pack = append(pack, "etc/kubernetes/pki/"+name)
	}
	keys, keysErr := first.Run(ctx, pack...)
	config, configErr := first.Run(ctx, "cat", kubeadmConfig)
	if err := errors.Join(keysErr, configErr); err != nil {
		return fmt.Errorf("reading what the control plane shares: %w", err)
	}
	for i, node := range c.controlPlanes()[1:] {
		own, err := joinConfig(config, joiner{
			Node: node, shape: c.shape.Nodes[i+1], takesPods: len(c.nodes) == c.shape.ControlPlanes,
		})
		if err == nil {
			err = node.join(ctx, own, keys)
		}
		if err != nil {
			return fmt.Errorf("joining %s: %w", node.NodeName, err)
		}
	}
	return kube.Poll(ctx, 200*time.Millisecond, func() error {
		_, err := first.Run(ctx, protocol.AgentPath, "name-etcd-peers")
		return err
	})
}

func (n *Node) join(ctx context.Context, config, keys string) error {
	if err := errors.Join(n.WriteFile(ctx, kubeadmConfig, config), n.Unpack(ctx, strings.NewReader(keys))); err != nil {
		return err
	}
	if _, err := n.Run(ctx, "kubeadm", "join", "--config", kubeadmConfig); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("kubeadm: %s", command.Tail(err.Error(), 8)))
	}
	return nil
}

func (c *Cluster) awaitLeaders(ctx context.Context) error {
	state, err := c.nodes[0].State(ctx)
	if err != nil {
		return err
	}
	started, err := time.Parse(time.RFC3339Nano, state.StartedAt) // by the nodes' own clock
	if err != nil {
		return fmt.Errorf("reading when %s started: %w", c.nodes[0].Name, err)
	}
	return kube.Poll(ctx, 100*time.Millisecond, func() (err error) {
		for _, component := range backend.LeasedComponents {
			err = errors.Join(err, c.checkLeader(ctx, component, started))
		}
		return err
	})
}

// awaitBalanced waits until all API servers are in use.
func (c *Cluster) awaitBalanced(ctx context.Context) error {
	if err := kube.Poll(ctx, 100*time.Millisecond, func() error { return c.checkAPIEndpoint(ctx) }); err != nil {
		return err
	}
	return kube.Poll(ctx, 200*time.Millisecond, func() error {
		serving, err := c.balancer.Serving(ctx)
		if err == nil && len(serving) < c.shape.ControlPlanes {
			return fmt.Errorf("the load balancer uses only %v", serving)
		}
		return err
	})
}

// checkLeader does not count a Lease from before the start.
func (c *Cluster) checkLeader(ctx context.Context, component string, started time.Time) error {
	lease, _, err := backend.Lease(ctx, c.api, component)
	if err != nil || lease.Spec.RenewTime.After(started) {
		return err
	}
	return fmt.Errorf("the %s has no leader", component)
}
