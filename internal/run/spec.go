package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// nodes is the scenario's nodes, with the one that it implies and the worker that a moved kubelet needs.
func (j Job) nodes() []scenario.Node {
	nodes := slices.Clone(j.Scenario.Cluster.Nodes)
	if len(nodes) == 0 {
		nodes = append(nodes, scenario.Node{})
	}
	if len(nodes) == j.Scenario.Cluster.ControlPlanes() && j.Kubelet != nil {
		nodes = append(nodes, scenario.Node{Runtime: nodes[0].Runtime, Labels: nodes[0].Labels})
	}
	for i := range nodes {
		nodes[i].Runtime = scenario.Cluster{Nodes: nodes, Runtime: j.Scenario.Cluster.Runtime}.RuntimeOf(i, j.Runtime)
	}
	return nodes
}

// clusterKey is the same for jobs whose Spec would be.
func (j Job) clusterKey() string {
	s := j.Scenario
	kubelet, _ := s.KubeletConfig() // Spec reports it
	parts := []string{
		fmt.Sprint(j.Release, j.Kubelet, s.Cluster.FeatureGates, s.NeedsServices(), s.NeedsStorage(), imageNames(s)),
		string(kubelet),
		fmt.Sprint(s.Cluster.Flags.ByComponent(), s.Cluster.UpgradeFrom, s.Cluster.AllowUnsupportedSkew),
	}
	parts = append(parts, fmt.Sprint(s.NeedsPolicies(), s.BusyboxImages()), string(s.Cluster.Family()))
	parts = append(parts, fmt.Sprint(len(s.RuntimeFeatures()) > 0, s.ReadsEtcd(), s.UpgradesByMinor()))
	parts = append(parts, fmt.Sprint(s.Cluster.ControlPlanes(), s.Cluster.SortedAddons()))
	for _, node := range j.nodes() {
		parts = append(parts, node.Runtime, node.Kubernetes, fmt.Sprint(node.Labels))
	}
	key, _ := json.Marshal(parts) // plain data
	return string(key)
}

func imageNames(s *scenario.Scenario) []string {
	names := slices.Clone(s.Images)
	for _, image := range s.FoundImages() {
		names = append(names, image.Name)
	}
	slices.Sort(names)
	return names
}

// Spec describes the cluster of a job. It returns a *failure.Unsupported for a job that cannot run on its release.
func (r Resolver) Spec(ctx context.Context, job Job) (backend.Spec, error) {
	s := job.Scenario
	spec := backend.Spec{
		Release: job.Release, FeatureGates: s.Cluster.FeatureGates, Services: s.NeedsServices(), Images: s.Images,
		Sidecars: s.Sidecars,
		Flags:    s.Cluster.Flags.ByComponent(), Storage: s.NeedsStorage(), Found: s.FoundImages(), Scenario: s,
		NetworkPolicies: s.NeedsPolicies() || job.madePolicy, Busybox: s.BusyboxImages(), IPFamily: s.Cluster.Family(),
	}
	spec.ControlPlanes, spec.Addons = s.Cluster.ControlPlanes(), s.Cluster.SortedAddons()
	spec.RecentRuntime, spec.ReadsEtcd = len(s.RuntimeFeatures()) > 0, s.ReadsEtcd()
	err := cmp.Or(checkRequires(s, job.Release), checkNamedRuntimes(job))
	if err != nil {
		return spec, err
	}
	if spec.Release, err = r.startingRelease(ctx, job); err != nil {
		return spec, err
	}
	if err := checkProxy(s, spec.Release.Version.Minor); err != nil {
		return spec, err
	}
	if spec.Kubelet, err = s.KubeletConfig(); err != nil {
		return spec, fmt.Errorf("reading cluster.kubelet: %w", err)
	}
	for i, node := range job.nodes() {
		spec.Nodes = append(spec.Nodes, backend.NodeSpec{Runtime: node.Runtime, Labels: node.Labels})
		if i < spec.ControlPlanes || job.Kubelet == nil && node.Kubernetes == "" {
			continue
		}
		kubelet, err := r.kubeletOf(ctx, job, node, spec.Release)
		if err != nil {
			return spec, err
		}
		spec.Nodes[i].Kubelet = &kubelet
	}
	if s.Cluster.UpgradeFrom == "" {
		return spec, nil
	}
	spec.Upgrades = []release.Release{job.Release}
	if s.UpgradesByMinor() {
		if spec.Upgrades, err = r.UpgradePath(ctx, spec.Release.Version, job.Release); err != nil {
			return spec, err
		}
	}
	return spec, cmp.Or(checkRequires(s, spec.Release), unlessAllowed(s, checkUpgradeOrder(s, spec)))
}

// checkProxy refuses a release on which the API proxy cannot do what the scenario asks.
func checkProxy(s *scenario.Scenario, minor int) error {
	disturbsPods := func(a *scenario.APIFault) bool { return scenario.IsPods(a.Client) }
	showsPast := func(a *scenario.APIFault) bool { return a.ViewFrom != "" }
	switch {
	case minor < 21 && slices.ContainsFunc(s.APIFaults(), disturbsPods):
		return failure.Unsupportedf("an API fault on a pod takes Kubernetes 1.21, from which on a token names its pod")
	case minor < 21 && len(s.Cluster.Record) > 0:
		return failure.Unsupportedf("telling a pod's requests takes Kubernetes 1.21, from which on a token names its pod")
	case minor < 19 && slices.ContainsFunc(s.APIFaults(), showsPast):
		return failure.Unsupportedf("viewFrom takes Kubernetes 1.19, from which on a list can ask for an exact version")
	}
	return nil
}

// checkNamedRuntimes spares the start of a cluster whose containerd is too old by its name alone.
func checkNamedRuntimes(job Job) error {
	nodes := job.nodes()
	for _, node := range nodes[min(1, len(nodes)-1):] { // the first takes pods only if it is alone
		has, err := version.ParseGeneric(scenario.ExactContainerd(node.Runtime))
		for _, feature := range job.Scenario.RuntimeFeatures() {
			if node.Runtime == scenario.Containerd1 ||
				err == nil && has.LessThan(version.MustParseGeneric(feature.Containerd)) {
				return failure.Unsupportedf("the scenario has %s, which takes containerd %s, and a node has %s",
					feature.Name, feature.Containerd, node.Runtime)
			}
		}
	}
	return nil
}

func checkRequires(s *scenario.Scenario, rel release.Release) error {
	if ok, _ := rel.Version.Satisfies(s.Requires.Kubernetes); s.Requires.Kubernetes != "" && !ok {
		return failure.Unsupportedf("the scenario requires Kubernetes %s", s.Requires.Kubernetes)
	}
	return nil
}

// kubeletOf returns the release of a worker's kubelet that is not the cluster's.
func (r Resolver) kubeletOf(
	ctx context.Context, job Job, worker scenario.Node, controlPlane release.Release,
) (kubelet release.Release, err error) {
	if job.Kubelet != nil {
		kubelet = *job.Kubelet
	} else if kubelet, err = r.Release(ctx, worker.Kubernetes); err != nil {
		return kubelet, err
	}
	if err := unlessAllowed(job.Scenario, release.CheckSkew(controlPlane.Version, kubelet.Version)); err != nil {
		return kubelet, err
	}
	return kubelet, checkRequires(job.Scenario, kubelet)
}
