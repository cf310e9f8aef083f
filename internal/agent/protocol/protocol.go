// Package protocol holds what relapse and its in-container agent say to each other.
package protocol

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
)

// Paths inside a node or side container.
const (
	AgentPath = "/relapse/agent"
	// SpecPath is delivered last: a managed node boots once it is there.
	SpecPath  = "/relapse/node.json"
	StatePath = "/relapse/state.tar"
	StoreDir  = "/relapse/store"
	// ControlPlaneBin is mounted into the static pods, whose images hold no binary.
	ControlPlaneBin = "/opt/kubernetes/bin"
	AdminKubeconfig = "/etc/kubernetes/admin.conf"
)

// ControlPlane is the node name, and host name, of the first control-plane node.
const ControlPlane = "control-plane"

// IsControlPlane says whether the node of that name runs the control plane.
func IsControlPlane(node string) bool { return strings.HasPrefix(node, ControlPlane) }

// LoadBalancer is the host name of what stands before several API servers.
const LoadBalancer = "load-balancer"

// APIHostEnv tells a fixture the API server's host name, if that is not ControlPlane.
const APIHostEnv = "RELAPSE_API_HOST"

// ManagedPrefix starts the name of every container that relapse starts.
const ManagedPrefix = "relapse-run-"

// NodeSpec tells a booting node who it is.
type NodeSpec struct {
	Name string `json:"name"`
	// Nodes lists the whole cluster, control plane first.
	Nodes    []Peer   `json:"nodes"`
	IPFamily IPFamily `json:"ipFamily,omitempty"`
	// Balancer is set in a cluster with several control-plane nodes.
	Balancer Addresses `json:"balancer,omitzero"`
}

// Balanced says whether the cluster has several control-plane nodes.
func (s NodeSpec) Balanced() bool { return s.Balancer.Address.IsValid() }

// IsAPIServer says whether an address is that of a control-plane node.
func (s NodeSpec) IsAPIServer(address string) bool {
	return slices.ContainsFunc(s.Nodes,
		func(p Peer) bool { return IsControlPlane(p.Name) && p.Address.String() == address })
}

// Peer is one node of a cluster.
type Peer struct {
	Name string `json:"name"`
	Addresses
}

// Status is a node's view of its own components.
type Status struct {
	MachineID  string      `json:"machineID"`
	Components []Component `json:"components"`
	// NFSHelper is set once a mount has gone through the userspace helper.
	NFSHelper bool `json:"nfsHelper"`
	// Programs names all that is running, each once. A new name is progress while a node starts.
	Programs []string `json:"programs,omitempty"`
	// Slowdown is how many times longer than on a quiet, ordinary host a fixed piece of work took.
	Slowdown float64 `json:"slowdown"`
}

// ProbeTimeout is how long a health check may take on a host of ordinary speed.
const ProbeTimeout = 10 * time.Second

// Component is one process that a cluster needs.
type Component struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
	// Problem is empty while the component answers its health check.
	Problem string `json:"problem,omitempty"`
}

// The problems that a slow host cannot explain.
const (
	NotRunning = "is not running"
	Suspended  = "is suspended"
)

// Follow opens a stream of Lines. After it, each line on the agent's input asks for a sync.
type Follow struct {
	Journal    bool     `json:"journal"`
	Namespaces []string `json:"namespaces"`
	// Since and Cursor resume an earlier stream; without them it starts now.
	Since  time.Time `json:"since,omitzero"`
	Cursor string    `json:"cursor,omitempty"`
}

// LineKind says what a Line carries.
type LineKind string

// The kinds of Line.
const (
	// Hello opens a stream, with the Time and Cursor at which it starts.
	Hello LineKind = "hello"
	// Synced says that all written before the request has been sent.
	Synced      LineKind = "synced"
	JournalLine LineKind = "journal"
	LogLine     LineKind = "log"
)

// Line is one item of a followed stream.
type Line struct {
	Kind    LineKind  `json:"kind"`
	Message string    `json:"message,omitempty"`
	Time    time.Time `json:"time,omitzero"`

	Unit   string `json:"unit,omitempty"`
	Cursor string `json:"cursor,omitempty"`

	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	// Continues is how many bytes of Message an earlier Line had, which was sent before its line had ended.
	Continues int `json:"continues,omitempty"`
	// File and Offset let the reader drop what a resumed stream sends again.
	File   string `json:"file,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}

// Export is a folder that the NFS side container serves.
type Export struct {
	Path    string            `json:"path"`
	Clients []string          `json:"clients,omitempty"`
	Files   map[string]string `json:"files,omitempty"`
}

// ReadEach hands each value of a stream to do, until the stream ends or do fails.
func ReadEach[T any](stream *json.Decoder, do func(T) error) error {
	for {
		var value T
		if err := stream.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := do(value); err != nil {
			return err
		}
	}
}
