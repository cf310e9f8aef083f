package kind

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Plan is a cluster whose images are at hand.
type Plan struct {
	Shape Shape

	backend  *Backend
	spec     backend.Spec
	lease    *cache.Lease
	sidecars map[string]sidecar.Plan
	// workloads and dns are folders that loadImages takes. Each is named by its image's name and content.
	workloads []string
	dns       string
	busybox   busybox
	// policies is the folder for startPolicies.
	policies string
	// addonImages has a folder for each image of the add-ons, by its name.
	addonImages map[string]string
	notes       []string
	// upgrades has the images with the binaries for Upgrade, by their ids.
	upgrades []string
}

// Prepare implements backend.Backend.
func (b *Backend) Prepare(ctx context.Context, spec backend.Spec) (backend.Plan, error) {
	p, err := b.Plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Plan is Prepare for a caller that wants the Shape.
func (b *Backend) Plan(ctx context.Context, spec backend.Spec) (*Plan, error) {
	if err := checkSupported(spec, host{cgroupV2: b.Engine.CgroupV2(), rootless: b.Engine.Rootless()}); err != nil {
		return nil, err
	}
	p := &Plan{backend: b, spec: withDRA(spec), lease: b.Engine.Cache.NewLease()}
	err := p.obtainImages(ctx)
	if err == nil {
		err = p.build(ctx)
	}
	if err == nil && spec.IPFamily.HasIPv6() {
		err = b.checkIPv6(ctx, p.Shape.Nodes[0].Image, spec.NetworkPolicies)
	}
	if err == nil && slices.Contains(spec.Addons, scenario.CSI) {
		err = b.checkDisks(ctx, p.Shape.Nodes[0].Image)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func kubeletVersion(spec backend.Spec, node backend.NodeSpec) release.Version {
	if node.Kubelet != nil {
		return node.Kubelet.Version
	}
	return spec.Release.Version
}

func (p *Plan) build(ctx context.Context) error {
	builder := image.Builder{Engine: p.backend.Engine, Lease: p.lease}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.buildNodes(ctx, builder) })
	group.Go(func() error { return p.prepareBusybox(ctx, builder) })
	sidecars := make([]sidecar.Plan, len(p.spec.Sidecars))
	for i, spec := range p.spec.Sidecars {
		group.Go(func() (err error) {
			sidecars[i], err = sidecar.Prepare(ctx, builder, spec)
			return err
		})
	}
	p.workloads = make([]string, len(p.spec.Images))
	for i, name := range p.spec.Images {
		group.Go(func() (err error) {
			p.workloads[i], err = builder.Workload(ctx, name)
			return err
		})
	}
	group.Go(func() error { return p.buildUpgrades(ctx, builder) })
	group.Go(func() error { return p.buildAddons(ctx, builder) })
	if p.spec.Services {
		group.Go(func() (err error) {
			p.dns, err = builder.CoreDNS(ctx)
			return err
		})
	}
	if p.spec.NetworkPolicies {
		group.Go(func() (err error) {
			p.policies, err = builder.NetworkPolicies(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if p.spec.NetworkPolicies {
		p.notes = append(p.notes, policiesNote)
	}
	if p.hasFolders() {
		p.notes = append(p.notes,
			"claims of the default StorageClass get a folder on their pod's node, whose size is not limited")
	}
	for _, name := range p.spec.Addons {
		p.notes = append(p.notes, addons[name].note)
	}
	if len(p.spec.Upgrades) > 0 {
		p.notes = append(p.notes, upgradeNote)
	}
	p.sidecars = map[string]sidecar.Plan{}
	for i, side := range sidecars {
		p.sidecars[p.spec.Sidecars[i].Name] = side
		if side.StandIn != "" && !slices.Contains(p.notes, side.StandIn) {
			p.notes = append(p.notes, side.StandIn)
		}
	}
	return nil
}

// hasFolders says whether the default StorageClass is served by relapse's provisioner, and not by the CSI driver.
func (p *Plan) hasFolders() bool {
	return p.spec.Storage && !slices.Contains(p.spec.Addons, scenario.CSI)
}

// buildAddons takes one image at a time, since the compiler would otherwise do the same work for each.
func (p *Plan) buildAddons(ctx context.Context, builder image.Builder) (err error) {
	p.addonImages = map[string]string{}
	for _, addon := range p.spec.Addons {
		for _, name := range addons[addon].images {
			if p.addonImages[name], err = builder.Addon(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) buildNodes(ctx context.Context, builder image.Builder) error {
	e, spec := p.backend.Engine, p.spec
	foreign, err := image.Foreign(ctx, e, spec.Release)
	if err != nil {
		return err
	}
	p.Shape = Shape{
		Version: spec.Release.Version, Kubelet: spec.Kubelet, FeatureGates: spec.FeatureGates,
		Foreign: foreign, CgroupV2: e.CgroupV2(), Rootless: e.Rootless(), OwnClock: spec.OwnClock,
		IPFamily: spec.IPFamily, ControlPlanes: spec.ControlPlanes,
	}
	p.Shape.Flags = maps.Clone(spec.Flags)
	delete(p.Shape.Flags, scenario.KubeProxy) // it starts later, and is in no snapshot
	if foreign {
		if err := checkForeign(spec); err != nil {
			return err
		}
	}
	if p.Shape.balanced() {
		p.notes = append(p.notes, balancedTuning)
		if p.Shape.Balancer, err = builder.LoadBalancer(ctx); err != nil {
			return err
		}
	} else if !foreign {
		p.notes = append(p.notes, tuning)
	}
	if !foreign {
		if p.Shape.Etcd, err = etcdFor(spec, release.ToolSource() != ""); err != nil {
			return err
		}
	}
	for i, node := range spec.Nodes {
		recipe := p.Shape.nodeImage(spec, i)
		if foreign && recipe.CRIO {
			return failure.Unsupportedf(
				"cri-o runs only on the node images that relapse builds; name a version instead")
		}
		built, err := builder.Node(ctx, recipe)
		if err != nil {
			return err
		}
		p.Shape.Nodes = append(p.Shape.Nodes, NodeShape{Image: built, Runtime: node.Runtime, Labels: node.Labels})
		if kubelet := kubeletVersion(spec, node); recipe.CRIO && kubelet.Minor != image.CRIOMinor {
			note := fmt.Sprintf("node %s has cri-o 1.%d under kubelet %s",
				p.Shape.nodeName(i), image.CRIOMinor, kubelet)
			p.notes = append(p.notes, note)
		}
	}
	return nil
}

// Key implements backend.Plan.
func (p *Plan) Key() string {
	inputs := []string{p.Shape.Key(), filepath.Base(p.dns), fmt.Sprint(p.upgrades, p.proxyFlags(), p.spec.Storage)}
	inputs = append(inputs, fmt.Sprint(p.spec.OwnClock, p.spec.Addons))
	folders := slices.Concat(p.workloads, p.busybox.folders, []string{p.policies})
	folders = slices.AppendSeq(folders, maps.Values(p.addonImages))
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		inputs = append(inputs, filepath.Base(folder))
	}
	for _, name := range slices.Sorted(maps.Keys(p.sidecars)) {
		inputs = append(inputs, name, p.sidecars[name].ImageID())
	}
	return cache.Key(inputs...)
}

// Notes implements backend.Plan.
func (p *Plan) Notes() []string { return slices.Clone(p.notes) }

// Close implements backend.Plan.
func (p *Plan) Close() { p.lease.Close() }

// Create implements backend.Plan.
func (p *Plan) Create(ctx context.Context, logDir string) (backend.Cluster, error) {
	c, err := p.backend.startCluster(ctx, p.Shape, logDir)
	if err != nil {
		return nil, err
	}
	c.plan = p
	c.shareClock(ctx)
	if err := p.install(ctx, c); err != nil {
		return nil, c.giveUp(ctx, logDir, err)
	}
	return c, nil
}

// install adds what no snapshot has: the user's images, policies, storage, add-ons, kube-proxy and CoreDNS.
func (p *Plan) install(ctx context.Context, c *Cluster) error {
	for _, folder := range p.busybox.folders {
		if err := c.eachNode(func(_ int, node *Node) error { return node.unpackFolder(ctx, folder) }); err != nil {
			return fmt.Errorf("loading busybox into the nodes: %w", err)
		}
	}
	for _, name := range p.busybox.official {
		if err := c.nameByDigest(ctx, name); err != nil {
			return fmt.Errorf("loading image %s into the nodes: %w", name, err)
		}
	}
	for i, folder := range p.workloads {
		if err := c.loadWorkload(ctx, p.spec.Images[i], folder); err != nil {
			return fmt.Errorf("loading image %s into the nodes: %w", p.spec.Images[i], err)
		}
	}
	if p.policies != "" { // ahead of the rest, whose packets it would drop as it starts
		if err := c.startPolicies(ctx, p.policies); err != nil {
			return fmt.Errorf("starting kube-network-policies: %w", err)
		}
	}
	var group errgroup.Group
	if p.hasFolders() {
		group.Go(func() error { return c.startStorage(ctx) })
	}
	group.Go(func() error {
		if p.dns != "" {
			if err := c.startServices(ctx, p.dns); err != nil {
				return fmt.Errorf("starting kube-proxy and CoreDNS: %w", err)
			}
		}
		for _, name := range p.spec.Addons { // one may need Services, and only one at a time may load images
			if err := c.startAddon(ctx, name); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}
