package fake

import (
	"context"
	"net/netip"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// balancer uses each node that runs, and has an API server and an etcd.
type balancer struct{ *Cluster }

func (b balancer) Addresses() protocol.Addresses {
	return protocol.Addresses{Address: netip.AddrFrom4([4]byte{127, 0, 1, 254})}
}

func (b balancer) Serving(ctx context.Context) (nodes []string, _ error) {
	for _, m := range b.Machines {
		if m.snapshot().Problem() == "" && m.PID("apiserver") != 0 && m.PID("etcd") != 0 {
			nodes = append(nodes, m.info.Name)
		}
	}
	return nodes, b.call(ctx, "Serving")
}
