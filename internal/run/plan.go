package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// plan is a job with all its images at hand.
type plan struct {
	Job
	shape    cluster.Shape
	sidecars []sidecar.Plan
	// workloads and dns are folders that cluster.Load takes.
	workloads []string
	dns       string
	notes     []string
}

// skip is a reason why a release or host cannot run a scenario.
type skip string

func (s skip) Error() string { return string(s) }

// nodes is the scenario's nodes, with the one that it implies and the worker that a moved kubelet needs.
func (j Job) nodes() []scenario.Node {
	nodes := slices.Clone(j.Scenario.Cluster.Nodes)
	if len(nodes) == 0 {
		nodes = append(nodes, scenario.Node{})
	}
	if len(nodes) == 1 && j.Kubelet != nil {
		nodes = append(nodes, scenario.Node{Runtime: nodes[0].Runtime, Labels: nodes[0].Labels})
	}
	for i := range nodes {
		nodes[i].Runtime = scenario.Cluster{Nodes: nodes, Runtime: j.Scenario.Cluster.Runtime}.RuntimeOf(i, j.Runtime)
	}
	return nodes
}

// clusterKey is the same for jobs whose clusters would be.
func (j Job) clusterKey() string {
	kubelet, _ := j.Scenario.Cluster.Kubelet.JSON() // prepare reports it
	key := fmt.Sprint(j.Release, j.Kubelet, string(kubelet), j.Scenario.Cluster.FeatureGates)
	for _, node := range j.nodes() {
		key += fmt.Sprint("|", node.Runtime, node.Kubernetes, node.Labels)
	}
	return key
}

// WhySkipped says why a scenario cannot run on a release, or nothing.
func WhySkipped(s *scenario.Scenario, v release.Version, cgroupV2 bool) string {
	switch ok, _ := v.Satisfies(s.Requires.Kubernetes); {
	case v.Minor < release.OldestMinor:
		return fmt.Sprintf("kind cannot start releases before 1.%d", release.OldestMinor)
	case s.Requires.Kubernetes != "" && !ok:
		return "the scenario requires Kubernetes " + s.Requires.Kubernetes
	case cgroupV2 && v.Minor < 19:
		return "releases before 1.19 do not start on a host with cgroup v2"
	}
	return ""
}

// kubeletOf returns the release of a worker's kubelet, if it is not the cluster's.
func (r *Runner) kubeletOf(ctx context.Context, job Job, worker scenario.Node) (*release.Release, error) {
	kubelet := job.Kubelet
	if kubelet == nil && worker.Kubernetes != "" {
		own, err := r.Release(ctx, worker.Kubernetes)
		if err != nil {
			return nil, err
		}
		kubelet = &own
	}
	if kubelet == nil {
		return nil, nil //nolint:nilnil // the cluster's own
	}
	if why := WhySkipped(job.Scenario, kubelet.Version, r.Engine.CgroupV2()); why != "" {
		return nil, skip(why)
	}
	if err := release.CheckSkew(job.Release.Version, kubelet.Version); err != nil {
		return nil, skip(err.Error())
	}
	return kubelet, nil
}

// Shape builds the images of a job, and returns the cluster that they would make.
func (r *Runner) Shape(ctx context.Context, job Job) (cluster.Shape, error) {
	lease := r.Engine.Cache.NewLease()
	defer lease.Close()
	p, err := r.prepare(ctx, job, lease)
	if err != nil {
		return cluster.Shape{}, err
	}
	return p.shape, nil
}

func (r *Runner) prepare(ctx context.Context, job Job, lease *cache.Lease) (*plan, error) {
	defer progress.Phase(ctx, "images")()
	s, builder := job.Scenario, image.Builder{Engine: r.Engine, Lease: lease}
	if why := WhySkipped(s, job.Release.Version, r.Engine.CgroupV2()); why != "" {
		return nil, skip(why)
	}
	p := &plan{Job: job, sidecars: make([]sidecar.Plan, len(s.Sidecars)), workloads: make([]string, len(s.Images))}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.prepareShape(groupCtx, builder, p) })
	for i, spec := range s.Sidecars {
		group.Go(func() (err error) {
			p.sidecars[i], err = sidecar.Prepare(groupCtx, builder, spec)
			return err
		})
	}
	for i, name := range s.Images {
		group.Go(func() (err error) {
			p.workloads[i], err = builder.Workload(groupCtx, name)
			return err
		})
	}
	if s.NeedsServices() {
		group.Go(func() (err error) {
			p.dns, err = builder.CoreDNS(groupCtx)
			return err
		})
	}
	err := group.Wait()
	for _, side := range p.sidecars {
		if side.StandIn != "" && !slices.Contains(p.notes, side.StandIn) {
			p.notes = append(p.notes, side.StandIn)
		}
	}
	if p.usesBusybox() {
		p.notes = append(p.notes, "the busybox image is made of Debian's busybox-static")
	}
	return p, err
}

func (r *Runner) prepareShape(ctx context.Context, builder image.Builder, p *plan) (err error) {
	p.shape = cluster.Shape{Version: p.Release.Version, FeatureGates: p.Scenario.Cluster.FeatureGates, CgroupV2: r.Engine.CgroupV2()}
	if p.shape.Kubelet, err = p.Scenario.Cluster.Kubelet.JSON(); err != nil {
		return fmt.Errorf("reading cluster.kubelet: %w", err)
	}
	nodes := p.nodes()
	recipes := make([]image.Node, len(nodes))
	for i, node := range nodes {
		if recipes[i] = (image.Node{Release: p.Release, CRIO: node.Runtime == scenario.CRIO}); i > 0 {
			if recipes[i].Kubelet, err = r.kubeletOf(ctx, p.Job, node); err != nil {
				return err
			}
		}
	}
	if p.shape.Foreign, err = image.Foreign(ctx, r.Engine, p.Release); err != nil {
		return err
	} else if !p.shape.Foreign {
		p.notes = append(p.notes, cluster.Tuning)
	} else if slices.ContainsFunc(recipes, func(node image.Node) bool { return node.CRIO }) {
		return skip("cri-o runs only on the node images that relapse builds; name a version instead")
	}
	for i, recipe := range recipes {
		built, err := builder.Node(ctx, recipe)
		if err != nil {
			return err
		}
		p.shape.Nodes = append(p.shape.Nodes, cluster.NodeShape{Image: built, Runtime: nodes[i].Runtime, Labels: nodes[i].Labels})
		kubelet := p.Release.Version
		if recipe.Kubelet != nil {
			kubelet = recipe.Kubelet.Version
		}
		if recipe.CRIO && kubelet.Minor != image.CRIOMinor {
			p.notes = append(p.notes, fmt.Sprintf("node %s has cri-o 1.%d under kubelet %s", scenario.NodeName(i), image.CRIOMinor, kubelet))
		}
	}
	return nil
}

func (p *plan) usesBusybox() bool {
	own := slices.ContainsFunc(p.Scenario.Images, func(name string) bool { return strings.HasPrefix(name, "busybox") })
	return !own && slices.ContainsFunc(p.Scenario.Manifests(), func(m scenario.Manifest) bool {
		body, _ := m.Body.JSON() // checked on loading
		return strings.Contains(string(body), `"image":"busybox`)
	})
}
