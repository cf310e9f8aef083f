package kind

import (
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
)

// balancer is the haproxy before three API servers. It needs no seal, since nothing else runs in its container.
type balancer struct {
	engine.Container
	addresses protocol.Addresses
}

// balancerConfig ends the connections to an API server that is not ready, so that no watch stays with one that knows
// nothing new. A check has inter for its handshake. maxconn fits into 1024 open files.
const balancerConfig = `global
  stats socket /run/haproxy.sock
  maxconn 480
defaults
  mode tcp
  timeout connect %[1]dms
  timeout check %[1]dms
  timeout client 24d
  timeout server 24d
  retries 3
  option redispatch 1
frontend api
  bind %[2]s
  default_backend api-servers
backend api-servers
  option httpchk GET /readyz
  default-server check check-ssl verify none inter %[1]dms fastinter 500ms downinter 250ms rise 1 fall 2
  default-server on-marked-down shutdown-sessions
`

func (c *Cluster) balancerConfig() string {
	bind := ":6443"
	if c.shape.IPFamily.HasIPv6() {
		bind = ":::6443 v4v6"
	}
	config := fmt.Sprintf(balancerConfig, c.site.Engine.Stretch(3*time.Second).Milliseconds(), bind)
	for _, node := range c.controlPlanes() {
		config += fmt.Sprintf("  server %s %s:6443\n", node.NodeName, node.Address)
	}
	return config
}

// startBalancer needs the nodes' addresses. A cluster with one API server has none.
func (c *Cluster) startBalancer(ctx context.Context) error {
	if c.balancer == nil {
		return nil
	}
	config := &container.Config{Image: c.shape.Balancer.ID, Hostname: protocol.LoadBalancer}
	host := &container.HostConfig{NetworkMode: container.NetworkMode(c.site.Name)}
	if err := publishAPI(ctx, config, host); err != nil {
		return err
	}
	err := c.balancer.Create(ctx, config, host)
	if err == nil {
		err = c.balancer.Deliver(ctx,
			engine.File{Path: "/etc/haproxy/haproxy.cfg", Content: []byte(c.balancerConfig())})
	}
	if err == nil {
		err = c.balancer.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("starting the load balancer: %w", err)
	}
	return c.findBalancer(ctx)
}

func (c *Cluster) findBalancer(ctx context.Context) (err error) {
	if c.balancer != nil {
		c.balancer.addresses, err = c.balancer.FindAddresses(ctx, c.shape.IPFamily)
	}
	return err
}

// Addresses implements backend.Balancer.
func (b *balancer) Addresses() protocol.Addresses { return b.addresses }

// Serving implements backend.Balancer.
func (b *balancer) Serving(ctx context.Context) ([]string, error) {
	table, err := b.Run(ctx, "sh", "-c", "echo show stat | socat stdio /run/haproxy.sock")
	if err != nil {
		return nil, fmt.Errorf("asking the load balancer: %w", err)
	}
	return servingIn(table)
}

// servingIn reads haproxy's statistics. A server that has failed one check is still "UP 1/2".
func servingIn(table string) (nodes []string, _ error) {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil || len(rows) == 0 || !slices.Contains(rows[0], "status") {
		return nil, fmt.Errorf("the load balancer's statistics cannot be read: %.80q", table)
	}
	status := slices.Index(rows[0], "status")
	for _, row := range rows[1:] {
		if name := row[1]; protocol.IsControlPlane(name) && strings.HasPrefix(row[status], "UP") {
			nodes = append(nodes, name)
		}
	}
	return nodes, nil
}
