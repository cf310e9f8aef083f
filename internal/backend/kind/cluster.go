// Package kind starts sealed kind clusters, with kind itself or from a snapshot of one that it made.
package kind

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/moby/moby/api/types/network"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Origin says how a cluster came to be.
type Origin string

// The origins.
const (
	Cold     Origin = "cold"
	Snapshot Origin = "snapshot"
	Reused   Origin = "reused"
)

// Cluster is a running cluster.
type Cluster struct {
	Site   *engine.Site
	Shape  Shape
	Origin Origin
	// Nodes starts with the control plane.
	Nodes []*Node
	API   *kube.Client

	mu     sync.Mutex
	loaded map[string]bool
	health lastHealth
	// firstTaken is set once a run has had firstNamespace.
	firstTaken atomic.Bool
}

// Node is one node.
type Node struct {
	engine.Container
	// NodeName is its name in the cluster; Name is its container's.
	NodeName string
	Address  netip.Addr
	Runtime  string
}

// RuntimeUnit is the systemd unit of the node's runtime.
func (n *Node) RuntimeUnit() string {
	if n.Runtime == scenario.CRIO {
		return "crio"
	}
	return "containerd"
}

var apiPort = network.MustParsePort("6443/tcp")

func newCluster(site *engine.Site, shape Shape, origin Origin) *Cluster {
	c := &Cluster{Site: site, Shape: shape, Origin: origin, loaded: map[string]bool{}}
	for i, node := range shape.Nodes {
		name := scenario.NodeName(i) // kind names containers the same way
		c.Nodes = append(c.Nodes, &Node{Container: site.Container(name), NodeName: name, Runtime: node.Runtime})
	}
	return c
}

// Kubeconfig is the path of the cluster's private kubeconfig.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.Site.Dir(), "kubeconfig") }

// Node finds a node by name. No name means where workloads run: the first worker, or the only node.
func (c *Cluster) Node(name string) (*Node, error) {
	if name == "" {
		return c.Nodes[min(1, len(c.Nodes)-1)], nil
	}
	if at := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.NodeName == name }); at >= 0 {
		return c.Nodes[at], nil
	}
	return nil, fmt.Errorf("there is no node %q", name)
}

// Remove removes the cluster and its side containers, even if ctx has ended.
func (c *Cluster) Remove(ctx context.Context) error {
	if c.API != nil {
		c.API.Close()
	}
	return c.Site.Remove(ctx)
}

func (c *Cluster) eachNode(do func(i int, node *Node) error) error {
	var group errgroup.Group
	for i, node := range c.Nodes {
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
		node.Address, err = node.Container.Address(ctx)
		return err
	})
}

// introduce tells each node, which waits for it, who it is. states has a saved state for each, or is nil.
func (c *Cluster) introduce(ctx context.Context, states [][]byte) error {
	var peers []protocol.Peer
	for _, node := range c.Nodes {
		peers = append(peers, protocol.Peer{Name: node.NodeName, Address: node.Address})
	}
	return c.eachNode(func(i int, node *Node) error {
		spec, err := json.Marshal(protocol.NodeSpec{Name: node.NodeName, Nodes: peers})
		var buffer bytes.Buffer
		archive := tar.NewWriter(&buffer)
		add := func(path string, content []byte) {
			err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o600, Size: int64(len(content))}))
			_, _ = archive.Write(content) // Close reports it
		}
		if states != nil {
			add(protocol.StatePath, states[i])
		}
		add(protocol.SpecPath, spec)
		if err = errors.Join(err, archive.Close()); err != nil {
			return err
		}
		return node.Unpack(ctx, &buffer)
	})
}

// connect points the node's admin kubeconfig at the published port, saves it, and opens the API.
func (c *Cluster) connect(ctx context.Context, admin []byte) error {
	info, err := c.Nodes[0].Inspect(ctx)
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
	if err = errors.Join(err, cache.WriteFile(c.Kubeconfig(), content)); err != nil {
		return err
	}
	rest, err := clientcmd.RESTConfigFromKubeConfig(content)
	if err != nil {
		return err
	}
	rest.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } //nolint:nilnil // no proxy
	c.API, err = kube.New(rest)
	return err
}

// Load lets pods pull the images in a folder from image.Builder.
func (c *Cluster) Load(ctx context.Context, folder string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded[folder] {
		return nil
	}
	err := c.eachNode(func(_ int, node *Node) error {
		archive := engine.Archive(folder)
		defer archive.Close()
		if err := node.Unpack(ctx, archive); err != nil {
			return err
		}
		_, err := node.Run(ctx, protocol.AgentPath, "mirror")
		return err
	})
	c.loaded[folder] = err == nil
	return err
}
