package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/kube"
)

const (
	pollPause = 100 * time.Millisecond
	// termGrace is how long a static pod's process may take to end. An API server would wait a minute for its watches.
	termGrace = 3 * time.Second
)

// component is a process of one node: a systemd unit, or a static pod.
type component struct {
	node       *cluster.Node
	name, unit string
}

func (in *Injector) component(node *cluster.Node, name string) component {
	switch name {
	case "kubelet":
		return component{node, name, name}
	case "runtime":
		return component{node, name, node.RuntimeUnit()}
	}
	return component{node: in.Cluster.Nodes[0], name: name}
}

func (in *Injector) componentEffect(verb string, node *cluster.Node, name string) *effect {
	c := in.component(node, name)
	e := &effect{down: []Outage{{Node: c.node.NodeName, Part: name}}, settle: in.awaitWell(c)}
	switch verb {
	case "stop":
		e.apply, e.undo = c.stop, c.start
	case "restart":
		e.apply = c.restart
	default:
		e.apply = func(ctx context.Context) error { return c.end(ctx, 0) }
	}
	return e
}

func (c component) status(ctx context.Context) (protocol.Component, error) {
	status, err := c.node.Status(ctx)
	at := slices.IndexFunc(status.Components, func(other protocol.Component) bool { return other.Name == c.name })
	if err != nil || at < 0 {
		return protocol.Component{}, errors.Join(fmt.Errorf("asking node %s about its %s", c.node.NodeName, c.name), err)
	}
	return status.Components[at], nil
}

func (in *Injector) awaitWell(c component) func(context.Context) error {
	return func(ctx context.Context) error {
		if in.declared().Cover(c.node.NodeName, c.name) {
			return nil
		}
		return kube.Poll(ctx, pollPause, func() error {
			status, err := c.status(ctx)
			if err == nil && status.Problem != "" {
				err = fmt.Errorf("the %s %s", c.name, status.Problem)
			}
			return err
		})
	}
}

// end ends the present process: with TERM, and with KILL once grace is over.
func (c component) end(ctx context.Context, grace time.Duration) error {
	status, err := c.status(ctx)
	if err != nil {
		return err
	} else if status.PID == 0 {
		return fmt.Errorf("the %s is not running", c.name)
	}
	return c.endProcess(ctx, status.PID, grace)
}

func (c component) endProcess(ctx context.Context, pid int, grace time.Duration) error {
	deadline, signal := time.Now().Add(grace), "-TERM"
	return kube.Poll(ctx, pollPause, func() error {
		if !time.Now().Before(deadline) {
			signal = "-KILL"
		}
		_, err := c.node.Run(ctx, "sh", "-c", `kill "$1" "$2"; ! test -e "/proc/$2/exe"`, "sh", signal, fmt.Sprint(pid))
		if signal = "-0"; err != nil {
			return fmt.Errorf("the %s has not ended: %w", c.name, err)
		}
		return nil
	})
}

func (c component) restart(ctx context.Context) error {
	if c.unit == "" {
		return c.end(ctx, termGrace)
	}
	before, err := c.status(ctx)
	if err != nil {
		return err
	}
	if _, err := c.node.Run(ctx, "systemctl", "restart", c.unit); err != nil {
		return err
	}
	after, err := c.status(ctx)
	if err == nil && after.PID != 0 && after.PID == before.PID {
		err = fmt.Errorf("the %s is still the same process", c.name)
	}
	return err
}

// manifests returns where a static pod's manifest is, and where it waits while the pod is stopped.
func (c component) manifests() (live, parked string) {
	file := "kube-" + c.name + ".yaml"
	if c.name == "etcd" {
		file = "etcd.yaml"
	}
	return "/etc/kubernetes/manifests/" + file, "/etc/kubernetes/" + file + ".stopped"
}

func (c component) stop(ctx context.Context) error {
	command := []string{"systemctl", "stop", c.unit}
	if live, parked := c.manifests(); c.unit == "" {
		command = []string{"mv", live, parked}
	}
	if _, err := c.node.Run(ctx, command...); err != nil {
		return err
	}
	for {
		status, err := c.status(ctx)
		if err != nil || status.PID == 0 {
			return err
		}
		if err := c.endProcess(ctx, status.PID, termGrace); err != nil {
			return err
		}
	}
}

func (c component) start(ctx context.Context) error {
	command := []string{"systemctl", "start", c.unit}
	if live, parked := c.manifests(); c.unit == "" {
		command = []string{"mv", parked, live}
	}
	_, err := c.node.Run(ctx, command...)
	return err
}
