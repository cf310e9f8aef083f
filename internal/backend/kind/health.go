package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/kube"
)

// Parts of a node beside its components: the container, and the Node's Ready condition.
const (
	PartNode  = "node"
	PartReady = "ready"
)

// Part is one part of one node, at one moment.
type Part struct {
	Node string
	protocol.Component
}

func (p Part) String() string {
	if p.Name == PartNode || p.Name == PartReady {
		return fmt.Sprintf("node %s %s", p.Node, p.Problem)
	}
	return fmt.Sprintf("the %s on %s %s", p.Name, p.Node, p.Problem)
}

// Down says whether the problem is more than a slow answer: the process is gone or suspended, or the node is.
func (p Part) Down() bool {
	return p.Name == PartNode || p.Problem == protocol.NotRunning || p.Problem == protocol.Suspended
}

// Health is every part of a cluster, at one moment.
type Health struct {
	Parts []Part
	// NFSHelper says whether any node has used the userspace NFS client.
	NFSHelper bool
}

// Err lists the parts that have a problem.
func (h Health) Err() error {
	var problems []string
	for _, part := range h.Parts {
		if part.Problem != "" {
			problems = append(problems, part.String())
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

// Status asks a node about its components.
func (n *Node) Status(ctx context.Context) (protocol.Status, error) { return n.status(ctx, 0) }

// status has the node itself wait up to patience for its components, which costs far less than asking again.
func (n *Node) status(ctx context.Context, patience time.Duration) (protocol.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var status protocol.Status
	output, err := n.Run(ctx, protocol.AgentPath, "status", patience.String())
	if err == nil {
		err = json.Unmarshal([]byte(output), &status)
	}
	return status, err
}

type lastHealth struct {
	mu    sync.Mutex
	begun time.Time
	Health
}

// CheckSince returns a check that began after since, which the runs on a shared cluster may have in common.
func (c *Cluster) CheckSince(ctx context.Context, since time.Time) Health {
	return c.checkSince(ctx, since, 0)
}

func (c *Cluster) checkSince(ctx context.Context, since time.Time, patience time.Duration) Health {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if c.health.begun.After(since) {
		return c.health.Health
	}
	begun, health := time.Now(), c.check(ctx, patience)
	if ctx.Err() == nil {
		c.health.begun, c.health.Health = begun, health
	}
	return health
}

// check looks at every node from inside and, if the API server is well, from the API.
func (c *Cluster) check(ctx context.Context, patience time.Duration) Health {
	statuses, failures := make([]protocol.Status, len(c.Nodes)), make([]error, len(c.Nodes))
	_ = c.eachNode(func(i int, node *Node) error {
		statuses[i], failures[i] = node.status(ctx, patience)
		return nil
	})
	var health Health
	add := func(node *Node, name string, problem error) {
		if problem != nil {
			health.Parts = append(health.Parts, Part{node.NodeName, protocol.Component{Name: name, Problem: problem.Error()}})
		}
	}
	var registered []corev1.Node
	if slices.ContainsFunc(statuses[0].Components, func(c protocol.Component) bool { return c.Name == "apiserver" && c.Problem == "" }) {
		var err error
		registered, err = c.listNodes(ctx)
		add(c.Nodes[0], "apiserver", err)
	}
	for i, node := range c.Nodes {
		if failures[i] != nil {
			add(node, PartNode, fmt.Errorf("does not answer: %w", failures[i]))
			continue
		}
		for _, component := range statuses[i].Components {
			health.Parts = append(health.Parts, Part{node.NodeName, component})
		}
		if health.NFSHelper = health.NFSHelper || statuses[i].NFSHelper; registered != nil {
			add(node, PartReady, isReady(registered, node.NodeName, statuses[i].MachineID))
		}
	}
	return health
}

func (c *Cluster) listNodes(ctx context.Context) ([]corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	list := corev1.NodeList{Items: []corev1.Node{}}
	if err := c.API.Get(ctx, "/api/v1/nodes", &list); err != nil {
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
func (c *Cluster) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	ids := make([]string, len(c.Nodes))
	err := kube.Poll(ctx, 100*time.Millisecond, func() error {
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
	if err != nil {
		return err
	}
	return kube.Poll(ctx, 100*time.Millisecond, func() error { return c.checkSince(ctx, time.Now(), 2*time.Second).Err() })
}
