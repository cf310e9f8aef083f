package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/failure"
)

// ipv6Findings has what is known of the host: nil or a *failure.Unsupported, by whether policies were tried too.
type ipv6Findings struct {
	mu    sync.Mutex
	known map[bool]error
}

// checkIPv6 returns a *failure.Unsupported if the host cannot give nodes IPv6. Only trying tells, since the engine
// may be on another kernel than relapse, and that loads its modules when they are first used.
func (b *Backend) checkIPv6(ctx context.Context, node image.Image, policies bool) error {
	b.ipv6.mu.Lock()
	defer b.ipv6.mu.Unlock()
	if found, known := b.ipv6.known[policies]; known {
		return found
	}
	var more string
	if policies {
		more = policyRules(protocol.IPv6)
	}
	err := explainIPv6(b.tryIPv6(ctx, node, more))
	if b.ipv6.known == nil {
		b.ipv6.known = map[bool]error{}
	}
	if err == nil || failure.Is[*failure.Unsupported](err) {
		b.ipv6.known[policies] = err
	}
	return err
}

// explainIPv6 tells a host that lacks IPv6 from an engine that has failed for another reason.
func explainIPv6(err error) error {
	switch {
	case err == nil:
		return nil
	case failure.Is[*machines.ExitError](err):
		return failure.Unsupportedf("the kernel does not take a node's rules for IPv6; load its modules "+
			"ip6table_nat and ip6t_REJECT and, for a NetworkPolicy, nfnetlink_queue, xt_NFQUEUE and xt_dscp: %v", err)
	case strings.Contains(strings.ToLower(err.Error()), "ipv6"):
		return failure.Unsupportedf("the engine cannot give containers IPv6; turn it on in the host's kernel: %v", err)
	}
	return fmt.Errorf("trying a container with two addresses: %w", err)
}

func (b *Backend) tryIPv6(ctx context.Context, node image.Image, moreRules string) (err error) {
	site, err := b.Engine.NewSite(ctx, protocol.DualStack)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Remove(ctx)) }()
	trial := site.Container("trial")
	creating, done := b.Engine.Creating(ctx)
	defer done()
	_, err = b.Engine.API.ContainerCreate(creating, client.ContainerCreateOptions{
		Name:   trial.Name,
		Config: &container.Config{Image: node.ID, Entrypoint: []string{"sleep", "3600"}},
		HostConfig: &container.HostConfig{
			NetworkMode: container.NetworkMode(site.Name), CapAdd: []string{"NET_ADMIN", "NET_RAW"},
		},
	})
	if err != nil {
		return err
	}
	if err := trial.Start(ctx); err != nil {
		return err
	}
	_, err = trial.Run(ctx, protocol.AgentPath, "try-ipv6", moreRules)
	return err
}
