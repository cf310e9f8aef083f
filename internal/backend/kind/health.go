package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
)

func (n *Node) status(ctx context.Context, wait time.Duration) (protocol.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, n.Engine.Stretch(30*time.Second))
	defer cancel()
	return backend.SlowNodeStatus(ctx, n, wait, n.Engine.Stretch(protocol.ProbeTimeout))
}

type lastHealth struct {
	mu    sync.Mutex
	begun time.Time
	backend.Health
}

// Health returns a check that began after since, which the runs on a shared cluster may have in common.
func (c *Cluster) Health(ctx context.Context, since time.Time) backend.Health {
	return c.checkSince(ctx, since, 0)
}

func (c *Cluster) checkSince(ctx context.Context, since time.Time, wait time.Duration) backend.Health {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if c.health.begun.After(since) {
		return c.health.Health
	}
	begun, health := time.Now(), c.check(ctx, wait)
	if ctx.Err() == nil {
		c.health.begun, c.health.Health = begun, health
	}
	return health
}

// check looks at every node from inside and, if an API server is well, from the API.
func (c *Cluster) check(ctx context.Context, wait time.Duration) backend.Health {
	statuses, failures := make([]protocol.Status, len(c.nodes)), make([]error, len(c.nodes))
	_ = c.eachNode(func(i int, node *Node) error {
		statuses[i], failures[i] = node.status(ctx, wait)
		return nil
	})
	var health backend.Health
	add := func(node *Node, name string, problem error) {
		if problem != nil {
			health.Components = append(health.Components, backend.ComponentStatus{
				Node: node.NodeName, Component: protocol.Component{Name: name, Problem: problem.Error()},
			})
		}
	}
	var registered []corev1.Node
	if serving := slices.IndexFunc(statuses, servesAPI); serving >= 0 {
		var err error
		registered, err = c.listNodes(ctx)
		add(c.nodes[serving], "apiserver", err)
	}
	var addonPods []corev1.Pod
	if registered != nil && c.plan != nil && len(c.plan.spec.Addons) > 0 {
		addonPods, _ = c.addonPods(ctx, addonLabel) // the API server's health is checked above
	}
	for i, node := range c.nodes {
		if failures[i] != nil {
			add(node, backend.ComponentNode, fmt.Errorf("does not answer: %w", failures[i]))
			continue
		}
		for _, component := range statuses[i].Components {
			health.Components = append(health.Components,
				backend.ComponentStatus{Node: node.NodeName, Component: component})
		}
		for _, pod := range addonPods {
			if pod.Spec.NodeName == node.NodeName {
				add(node, backend.ComponentAddon, crashOf(pod))
			}
		}
		health.Slowdown = max(health.Slowdown, statuses[i].Slowdown)
		if health.NFSHelper = health.NFSHelper || statuses[i].NFSHelper; registered != nil {
			add(node, backend.ComponentReady, isReady(registered, node.NodeName, statuses[i].MachineID))
		}
	}
	return health
}

func servesAPI(status protocol.Status) bool {
	return slices.ContainsFunc(status.Components,
		func(c protocol.Component) bool { return c.Name == "apiserver" && c.Problem == "" })
}

func (c *Cluster) listNodes(ctx context.Context) ([]corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, c.site.Engine.Stretch(15*time.Second))
	defer cancel()
	list := corev1.NodeList{Items: []corev1.Node{}}
	if err := c.api.Get(ctx, "/api/v1/nodes", &list); err != nil {
		return nil, fmt.Errorf("cannot be reached: %w", err)
	}
	return list.Items, nil
}

// isReady goes by the machine id too: a restored Node says Ready before its new kubelet has said anything.
func isReady(nodes []corev1.Node, name, machineID string) error {
	at := slices.IndexFunc(nodes, func(n corev1.Node) bool { return n.Name == name })
	if at < 0 || nodes[at].Status.NodeInfo.MachineID != machineID {
		return errors.New("has not registered")
	}
	for _, condition := range nodes[at].Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return fmt.Errorf("is not Ready: %s", condition.Message)
		}
	}
	for _, taint := range nodes[at].Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
			return fmt.Errorf("is tainted %s", taint.Key)
		}
	}
	return nil
}

// awaitReady waits on the API first, because asking the nodes takes processor time from their start.
// It waits as long as ctx lasts, so call it under whileProgressing.
func (c *Cluster) awaitReady(ctx context.Context) error {
	var waits errgroup.Group
	waits.Go(func() error { return c.awaitNodes(ctx) })
	if c.shape.balanced() {
		waits.Go(func() error { return c.awaitLeaders(ctx) })
		waits.Go(func() error { return c.awaitBalanced(ctx) })
	}
	if err := waits.Wait(); err != nil {
		return err
	}
	err := kube.Poll(ctx, 100*time.Millisecond,
		func() error { return c.checkSince(ctx, time.Now(), 2*time.Second).Err() })
	if err != nil {
		return err
	}
	return c.readRuntimes(ctx)
}

func (c *Cluster) awaitNodes(ctx context.Context) error {
	ids := make([]string, len(c.nodes))
	return kube.Poll(ctx, 100*time.Millisecond, func() error {
		nodes, err := c.listNodes(ctx)
		if err != nil {
			return fmt.Errorf("the API server %w", err)
		}
		return c.eachNode(func(i int, node *Node) error {
			if ids[i] == "" {
				id, err := node.Run(ctx, "cat", "/etc/machine-id")
				if ids[i] = strings.TrimSpace(id); err != nil {
					return err
				}
			}
			return isReady(nodes, node.NodeName, ids[i])
		})
	})
}
