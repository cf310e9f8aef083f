package fake

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Cluster is an API server and machines.
type Cluster struct {
	Spec backend.Spec
	// Builds says how often each of its images had been rebuilt when it started.
	Builds   map[string]int
	Server   *Server
	Machines []*Machine

	backend   *Backend
	key, name string
	client    *kube.Client
	clock     *clock.Clock
	// namespaces and addresses count those handed out.
	namespaces, addresses atomic.Int32
	// The backend's lock guards these.
	stage  stage
	reused bool
}

func (c *Cluster) boot() {
	c.Server = newServer(c)
	// Nothing can listen on port 0, so a client that goes round the transport gets nowhere.
	client, err := kube.New(&rest.Config{Host: "http://127.0.0.1:0", Transport: c.Server})
	if err != nil {
		panic(err) // the configuration is constant
	}
	c.client = client
	for i := range c.Spec.Nodes {
		components := scenario.CoreComponents
		name := scenario.NodeName(i, c.Spec.ControlPlanes)
		if !protocol.IsControlPlane(name) {
			components = []string{"kubelet", "runtime"}
		}
		c.Machines = append(c.Machines, c.newMachine(name, components))
		c.Server.Put(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}}`, name))
	}
	if c.Spec.OwnClock && !c.backend.ForbidsClocks {
		c.UseClock()
	}
}

// RuntimeVersion is what every node reports.
const RuntimeVersion = "2.0.0"

func (c *Cluster) newMachine(name string, components []string) *Machine {
	number := byte(c.addresses.Add(1))
	v4, v6 := netip.AddrFrom4([4]byte{127, 0, 1, number}), netip.AddrFrom16([16]byte{0xfd, 15: number})
	m := &Machine{
		Cluster:    c,
		components: components,
		pids:       map[string]int{},
		problems:   map[string]string{},
		info: backend.MachineInfo{
			Name:           name,
			Container:      c.name + "-" + name,
			Addresses:      c.Spec.IPFamily.AddressesOf(v4, v6),
			RuntimeUnit:    runtimeUnit,
			RuntimeVersion: RuntimeVersion,
		},
	}
	if c.backend.RuntimeOf != nil {
		m.info.RuntimeVersion = c.backend.RuntimeOf(c.Spec)
	}
	m.boot()
	return m
}

// call also fails the test if something new is asked of a cluster whose life has ended.
func (c *Cluster) call(ctx context.Context, name string) error {
	c.backend.mu.Lock()
	ended := c.stage != up
	c.backend.mu.Unlock()
	if ended && ctx.Err() == nil {
		c.backend.t.Errorf("%s was called on cluster %s after its end", name, c.name)
	}
	return c.backend.call(ctx, name)
}

// Info names a kubeconfig that does not exist.
func (c *Cluster) Info() backend.ClusterInfo {
	c.backend.mu.Lock()
	defer c.backend.mu.Unlock()
	info := backend.ClusterInfo{
		Can: backend.AllAbilities, Origin: backend.Cold, Kubeconfig: c.name + ".kubeconfig", Images: c.Spec.Images,
	}
	info.Clock, info.IPFamily = c.clock, c.Spec.IPFamily
	info.NetworkPolicies, info.Upgrades = c.Spec.NetworkPolicies, c.Spec.UpgradeVersions()
	if c.Spec.ControlPlanes > 1 {
		info.Balancer = balancer{c}
	}
	if c.reused {
		info.Origin = backend.Reused
	}
	return info
}

// API talks to Server.
func (c *Cluster) API() *kube.Client { return c.client }

// Nodes is Machines.
func (c *Cluster) Nodes() []backend.Machine {
	var nodes []backend.Machine
	for _, m := range c.Machines {
		nodes = append(nodes, m)
	}
	return nodes
}

// NewNamespace returns run-1, run-2 and so on.
func (c *Cluster) NewNamespace(ctx context.Context) (string, time.Time, error) {
	if err := c.call(ctx, "NewNamespace"); err != nil {
		return "", time.Time{}, err
	}
	name := fmt.Sprint("run-", c.namespaces.Add(1))
	c.Server.Put(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name))
	if seed := c.backend.Seed; seed != nil {
		seed(c, name)
	}
	return name, time.Now().Truncate(time.Second), nil
}

// CreateNamespace puts the object.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	if err := c.call(ctx, "CreateNamespace"); err != nil {
		return err
	}
	c.Server.Put(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name))
	return nil
}

// StartSidecar returns a *Machine.
func (c *Cluster) StartSidecar(ctx context.Context, spec scenario.Sidecar, _ string) (backend.Sidecar, error) {
	if err := c.call(ctx, "StartSidecar "+spec.Name); err != nil {
		return nil, err
	}
	return c.NewSidecar(spec.Name), nil
}

// NewSidecar is StartSidecar without a call.
func (c *Cluster) NewSidecar(name string) *Machine { return c.newMachine(name, nil) }

// Health reports a failed call as the real one does, as a node that does not answer.
func (c *Cluster) Health(ctx context.Context, _ time.Time) backend.Health {
	health := backend.Health{Slowdown: c.backend.Slowdown}
	err := c.call(ctx, "Health")
	for _, m := range c.Machines {
		components := m.status().Components
		if problem := m.snapshot().Problem(); problem != "" {
			components = []protocol.Component{{Name: backend.ComponentNode, Problem: problem}}
		} else if err != nil {
			components = []protocol.Component{{Name: backend.ComponentNode, Problem: "does not answer: " + err.Error()}}
		}
		for _, component := range components {
			health.Components = append(health.Components,
				backend.ComponentStatus{Node: m.info.Name, Component: component})
		}
	}
	return health
}

// ExportLogs writes each node's journal.
func (c *Cluster) ExportLogs(ctx context.Context, dir string, _ time.Time, _ bool) {
	for _, m := range c.Machines {
		backend.SaveLog(filepath.Join(dir, m.info.Name+".log"), func(out io.Writer) error { return m.Logs(ctx, out) })
	}
}

// Keep ends the cluster's life even if the call fails, as Park and Delete do: what is left is not the caller's.
func (c *Cluster) Keep() error { return c.finish("Keep", kept) }

// Park leaves the cluster for Unpark.
func (c *Cluster) Park() error { return c.finish("Park", parked) }

// Delete works even if its context has ended.
func (c *Cluster) Delete(context.Context) error { return c.finish("Delete", deleted) }

func (c *Cluster) finish(name string, to stage) error {
	err := c.backend.call(context.Background(), name)
	if err != nil {
		to = deleted
	}
	c.end(to)
	return err
}

// Upgrade gives the component a new process.
func (c *Cluster) Upgrade(ctx context.Context, node backend.Machine, component string, _ release.Version) error {
	if err := c.call(ctx, "Upgrade "+component+" on "+node.Info().Name); err != nil {
		return err
	}
	node.(*Machine).Restart(component)
	return nil
}
