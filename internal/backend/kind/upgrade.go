package kind

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/moby/moby/api/types/container"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// upgradeNote is in the result of each run with an upgrade.
const upgradeNote = "upgraded in place with the new release's binaries and static pod manifests; " +
	"unlike `kubeadm upgrade`, " +
	"this renews no certificate, and keeps etcd, CoreDNS and the kubelet's configuration as they are"

func (p *Plan) buildUpgrades(ctx context.Context, builder image.Builder) error {
	for _, next := range p.spec.Upgrades {
		if p.spec.Release.Ready() || next.Ready() {
			return failure.Unsupportedf(
				"a ready node image cannot be upgraded in place; name a version or a folder of binaries")
		}
		built, err := builder.Release(ctx, next)
		if err != nil {
			return err
		}
		p.upgrades = append(p.upgrades, built.ID)
	}
	return nil
}

// kind writes kubeadm's v1beta3 up to 1.35, and kubeadm 1.37 no longer reads it. So the old kubeadm
// migrates the file, before it is replaced along with the API server.
const firstWithV1beta4 = 31

var migrateKubeadmConfig = []string{
	"kubeadm", "config", "migrate", "--old-config=/kind/kubeadm.conf", "--new-config=/kind/kubeadm.conf",
}

// Upgrade implements backend.Cluster. The binaries are copied in now, so that the cluster needs no
// image or snapshot other than those of the release that it starts on.
func (c *Cluster) Upgrade(ctx context.Context, machine backend.Machine, component string, to release.Version) error {
	spec := c.plan.spec
	at := slices.Index(spec.UpgradeVersions(), to)
	node, isNode := machine.(*Node)
	switch {
	case !isNode || at < 0:
		return fmt.Errorf("the cluster cannot be upgraded to %s", to)
	case component == scenario.KubeProxy && !spec.Services:
		return nil
	}
	source, err := c.upgradeSource(ctx, at)
	if err != nil {
		return fmt.Errorf("opening the image of %s: %w", to, err)
	}
	before := slices.Insert(spec.UpgradeVersions(), 0, spec.Release.Version)[at]
	if component == "apiserver" {
		if err := c.prepareKubeadm(ctx, node, before); err != nil {
			return fmt.Errorf("migrating kubeadm's configuration: %w", err)
		}
	}
	for _, program := range protocol.UpgradePrograms(component) {
		if err := source.CopyTo(ctx, protocol.ProgramPath(program), node.Container, protocol.UpgradeDir); err != nil {
			return fmt.Errorf("copying %s: %w", program, err)
		}
	}
	command := []string{protocol.AgentPath, "upgrade", component, "v" + to.String()}
	_, err = node.Run(ctx, append(command, spec.Flags[component]...)...)
	return err
}

// prepareKubeadm leaves a configuration from which the new kubeadm can write the node's manifests. A node that has
// joined has none, so it gets that of the first, which is upgraded by then.
func (c *Cluster) prepareKubeadm(ctx context.Context, node *Node, from release.Version) error {
	if first := c.nodes[0]; node != first {
		config, err := first.Run(ctx, "cat", kubeadmConfig)
		if err != nil {
			return err
		}
		own := advertiseAddress.ReplaceAllString(config, "${1}"+node.Address.String())
		return node.WriteFile(ctx, kubeadmConfig, own)
	}
	if from.Minor < firstWithV1beta4 {
		return nil
	}
	_, err := node.Run(ctx, migrateKubeadmConfig...)
	return err
}

var advertiseAddress = regexp.MustCompile(`(advertiseAddress: )\S+`)

// upgradeSource is a container of one of the new releases that is never started. It is removed with the site.
func (c *Cluster) upgradeSource(ctx context.Context, index int) (engine.Container, error) {
	source := c.site.Container(fmt.Sprint("upgrade", index))
	if _, err := source.Inspect(ctx); err == nil {
		return source, nil
	}
	config := &container.Config{Image: c.plan.upgrades[index], Cmd: []string{"true"}}
	return source, source.Create(ctx, config, &container.HostConfig{NetworkMode: "none"})
}
