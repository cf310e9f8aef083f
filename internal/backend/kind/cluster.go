// Package kind starts sealed kind clusters, with kind itself or from a snapshot of one that it made.
package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/moby/moby/api/types/network"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Cluster is a running cluster.
type Cluster struct {
	site   *engine.Site
	shape  Shape
	origin backend.Origin
	// nodes starts with the control plane.
	nodes []*Node
	// balancer is nil if there is one API server.
	balancer *balancer
	api      *kube.Client
	// plan has the images of the side containers.
	plan *Plan

	// leaveRoom lets other clusters have the room of this one's nodes.
	leaveRoom func()

	// clock is nil if the cluster has the host's. noClock then says why, if it was to have its own.
	clock   *clock.Clock
	noClock string

	health lastHealth
	// firstTaken is set once a run has had firstNamespace.
	firstTaken atomic.Bool
	// late has the names of the images that were loaded after the start.
	late sync.Map
}

var apiPort = network.MustParsePort("6443/tcp")

func newCluster(site *engine.Site, shape Shape, origin backend.Origin) *Cluster {
	c := &Cluster{site: site, shape: shape, origin: origin, leaveRoom: func() {}}
	for i, node := range shape.Nodes {
		name := shape.nodeName(i) // kind names containers the same way
		c.nodes = append(c.nodes, &Node{Container: site.Container(name), NodeName: name, Runtime: node.Runtime})
	}
	if shape.balanced() {
		c.balancer = &balancer{Container: site.Container(protocol.LoadBalancer)}
	}
	return c
}

func (c *Cluster) kubeconfig() string { return filepath.Join(c.site.Dir(), "kubeconfig") }

// Info implements backend.Cluster.
func (c *Cluster) Info() backend.ClusterInfo {
	info := backend.ClusterInfo{
		Can: backend.AllAbilities, Origin: c.origin, Kubeconfig: c.kubeconfig(), DockerHost: c.site.Engine.Host,
		Name: c.site.Name, EtcdVersion: c.shape.Etcd, Clock: c.clock, NoClock: c.noClock, IPFamily: c.shape.IPFamily,
	}
	if c.balancer != nil {
		info.Balancer = c.balancer
	}
	if c.plan != nil {
		info.Images = slices.Concat(c.plan.spec.Images, c.plan.busybox.official)
		info.BusyboxStandIn, info.NetworkPolicies = c.plan.busybox.standIn, c.plan.spec.NetworkPolicies
		info.Upgrades = c.plan.spec.UpgradeVersions()
	}
	for name := range c.late.Range {
		info.Images = append(slices.Clip(info.Images), name.(string))
	}
	return info
}

// API implements backend.Cluster.
func (c *Cluster) API() *kube.Client { return c.api }

// Nodes implements backend.Cluster.
func (c *Cluster) Nodes() []backend.Machine {
	machines := make([]backend.Machine, len(c.nodes))
	for i, node := range c.nodes {
		machines[i] = node
	}
	return machines
}

// StartSidecar implements backend.Cluster.
func (c *Cluster) StartSidecar(ctx context.Context, spec scenario.Sidecar, namespace string) (backend.Sidecar, error) {
	cluster := sidecar.Cluster{Site: c.site, Nodes: c.Nodes(), Clock: c.clock, IPFamily: c.shape.IPFamily}
	if c.balancer != nil {
		cluster.Balancer = c.balancer.addresses.Address
	}
	if spec.APIAccess {
		var err error
		if cluster.Token, cluster.CA, err = c.adminToken(ctx, namespace); err != nil {
			return nil, fmt.Errorf("getting a token for side container %s: %w", spec.Name, err)
		}
	}
	started, err := c.plan.sidecars[spec.Name].Start(ctx, cluster, spec)
	if err != nil {
		return nil, err
	}
	return started, nil
}

// Keep implements backend.Cluster.
func (c *Cluster) Keep() error {
	defer c.leaveRoom()
	c.clock.Close()
	return c.site.Keep()
}

// Abandon implements backend.Abandoner.
func (c *Cluster) Abandon() error {
	defer c.leaveRoom()
	c.clock.Close()
	c.api.Close()
	c.site.Release()
	return nil
}

// Delete removes the cluster and its side containers, even if ctx has ended.
func (c *Cluster) Delete(ctx context.Context) error {
	defer c.leaveRoom()
	c.clock.Close()
	if c.api != nil {
		c.api.Close()
	}
	return c.site.Remove(ctx)
}

func (c *Cluster) eachNode(do func(i int, node *Node) error) error {
	var group errgroup.Group
	for i, node := range c.nodes {
		group.Go(func() error {
			if err := do(i, node); err != nil {
				return fmt.Errorf("node %s: %w", node.NodeName, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *Cluster) findAddresses(ctx context.Context) error {
	return c.eachNode(func(_ int, node *Node) (err error) {
		node.Addresses, err = node.FindAddresses(ctx, c.shape.IPFamily)
		return err
	})
}

// introduce tells each node, which waits for it, who it is. states has a saved state for each, or is nil.
func (c *Cluster) introduce(ctx context.Context, states [][]byte) error {
	var peers []protocol.Peer
	for _, node := range c.nodes {
		peers = append(peers, protocol.Peer{Name: node.NodeName, Addresses: node.Addresses})
	}
	return c.eachNode(func(i int, node *Node) error {
		var files []engine.File
		if states != nil {
			files = append(files, engine.File{Path: protocol.StatePath, Content: states[i]})
		}
		if c.shape.OwnClock {
			files = append(files, engine.File{Path: clock.File, Content: c.clock.Offsets()})
		}
		own := protocol.NodeSpec{Name: node.NodeName, Nodes: peers, IPFamily: c.shape.IPFamily}
		if c.balancer != nil {
			own.Balancer = c.balancer.addresses
		}
		spec, _ := json.Marshal(own) // plain data
		return node.Deliver(ctx, append(files, engine.File{Path: protocol.SpecPath, Content: spec})...)
	})
}

// connect points the node's admin kubeconfig at the published port, saves it, and opens the API.
func (c *Cluster) connect(ctx context.Context, admin []byte) error {
	front := c.nodes[0].Container
	if c.balancer != nil {
		front = c.balancer.Container
	}
	info, err := front.Inspect(ctx)
	if err != nil {
		return err
	}
	bindings := info.NetworkSettings.Ports[apiPort]
	config, err := clientcmd.Load(admin)
	if err != nil || len(bindings) == 0 {
		return errors.Join(errors.New("the control plane has no kubeconfig or no published port"), err)
	}
	for _, cluster := range config.Clusters {
		cluster.Server = "https://127.0.0.1:" + bindings[0].HostPort
	}
	content, err := clientcmd.Write(*config)
	if err = errors.Join(err, cache.WriteFile(c.kubeconfig(), content)); err != nil {
		return err
	}
	rest, err := clientcmd.RESTConfigFromKubeConfig(content)
	if err != nil {
		return err
	}
	rest.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } //nolint:nilnil // no proxy
	c.api, err = kube.New(rest)
	return err
}

// loadImages lets pods pull the images in a folder from image.Builder.
func (c *Cluster) loadImages(ctx context.Context, folder string) error {
	return c.eachNode(func(_ int, node *Node) error {
		if err := node.unpackFolder(ctx, folder); err != nil {
			return err
		}
		_, err := node.Run(ctx, protocol.AgentPath, "mirror")
		return err
	})
}

// unpackFolder copies a folder's content to the node's root.
func (n *Node) unpackFolder(ctx context.Context, folder string) error {
	archive := engine.Archive(folder)
	defer archive.Close()
	return n.Unpack(ctx, archive)
}
