package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
)

// These are checked as if they were components: the node's machine, its Node's Ready condition, and add-ons.
const (
	ComponentNode  = "node"
	ComponentReady = "ready"
	ComponentAddon = "add-on"
)

// ComponentStatus is one component of one node, at one moment.
type ComponentStatus struct {
	Node string
	protocol.Component
}

func (s ComponentStatus) String() string {
	if s.Name == ComponentNode || s.Name == ComponentReady {
		return fmt.Sprintf("node %s %s", s.Node, s.Problem)
	}
	return fmt.Sprintf("the %s on %s %s", s.Name, s.Node, s.Problem)
}

// Down says whether the problem is more than a slow answer: the process is gone or suspended, or the node is.
func (s ComponentStatus) Down() bool {
	return s.Name == ComponentNode || s.Problem == protocol.NotRunning || s.Problem == protocol.Suspended
}

// Health is every component of a cluster, at one moment.
type Health struct {
	Components []ComponentStatus
	// NFSHelper says whether any node has used the userspace NFS client.
	NFSHelper bool
	// Slowdown is how many times longer than on a quiet, ordinary host the slowest node took over a fixed piece of
	// work.
	Slowdown float64
}

// Err lists the components that have a problem.
func (h Health) Err() error {
	var problems []string
	for _, status := range h.Components {
		if status.Problem != "" {
			problems = append(problems, status.String())
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

// NodeStatus asks a node about its components. The node itself waits up to wait for those that have
// a problem, which costs far less than asking again.
func NodeStatus(ctx context.Context, node machines.Execer, wait time.Duration) (protocol.Status, error) {
	return SlowNodeStatus(ctx, node, wait, protocol.ProbeTimeout)
}

// SlowNodeStatus is NodeStatus for a node whose components may each take up to timeout to answer.
func SlowNodeStatus(ctx context.Context, node machines.Execer, wait, timeout time.Duration) (protocol.Status, error) {
	var status protocol.Status
	text, err := machines.Output(ctx, node, protocol.AgentPath, "status", wait.String(), timeout.String())
	if err != nil {
		return status, err
	}
	err = json.Unmarshal([]byte(text), &status)
	return status, err
}
