package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/container"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/failure"
)

// checkIPv6 returns a *failure.Unsupported if the host cannot give nodes IPv6.
func (b *Backend) checkIPv6(ctx context.Context, node image.Image, policies bool) error {
	var more string
	if policies {
		more = policyRules(protocol.IPv6)
	}
	host := container.HostConfig{CapAdd: []string{"NET_ADMIN", "NET_RAW"}}
	return b.findings.once("ipv6"+more, func() error {
		return explainIPv6(b.tryHost(ctx, node, protocol.DualStack, host, "try-ipv6", more))
	})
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

// checkDisks returns a *failure.Unsupported if the host cannot have the CSI driver's volumes.
func (b *Backend) checkDisks(ctx context.Context, node image.Image) error {
	return b.findings.once("disks", func() error {
		err := b.tryHost(ctx, node, protocol.IPv4Only, container.HostConfig{Privileged: true}, "try-disks")
		if failure.Is[*machines.ExitError](err) {
			return failure.Unsupportedf("the add-on csi takes Linux 5.10 with the modules loop and xfs: %v", err)
		}
		return err
	})
}

// tryHost runs a command of the agent in a container of its own. Only trying tells what a host has, since the engine
// may be on another kernel than relapse, and that loads its modules when they are first used.
func (b *Backend) tryHost(
	ctx context.Context, node image.Image, family protocol.IPFamily, host container.HostConfig, args ...string,
) (err error) {
	site, err := b.Engine.NewSite(ctx, family)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Remove(ctx)) }()
	trial := site.Container("trial")
	host.NetworkMode = container.NetworkMode(site.Name)
	config := &container.Config{Image: node.ID, Entrypoint: []string{"sleep", "3600"}}
	if err := trial.Create(ctx, config, &host); err != nil {
		return err
	}
	if err := trial.Start(ctx); err != nil {
		return err
	}
	_, err = trial.Run(ctx, append([]string{protocol.AgentPath}, args...)...)
	return err
}

// hostFindings has what is known of the host: nil or a *failure.Unsupported, by what was tried.
type hostFindings struct {
	mu    sync.Mutex
	known map[string]error
}

func (f *hostFindings) once(what string, try func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if found, known := f.known[what]; known {
		return found
	}
	err := try()
	if err == nil || failure.Is[*failure.Unsupported](err) {
		f.known[what] = err
	}
	return err
}
