package kind

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// The first kubelet minors that can, or must, do a thing.
const (
	firstOnCgroupV2 = 19
	firstRootless   = 22
	// From it on, both families are on by default.
	firstWithIPv6 = 21
	firstGraceful = 21
	// Before it, kind has kubeadm skip its checks by a flag, and not in the file that relapse joins nodes with.
	firstBalanced = 23
	// Before it, a kubelet speaks only v1alpha2 of the CRI, which containerd 2 and cri-o have dropped.
	firstWithCRIv1 = 23
	// Kubernetes named 1.35 as the last to support containerd 1. It has put off the removal until 1.38.
	firstOnContainerd2      = 36
	firstWithoutContainerd1 = 38
)

// host is what decides which clusters an engine can have.
type host struct{ cgroupV2, rootless bool }

// checkSupported returns a *failure.Unsupported for a cluster that could not start.
func checkSupported(spec backend.Spec, h host) error {
	for _, node := range spec.Nodes {
		minor := kubeletVersion(spec, node).Minor
		switch {
		case minor < release.OldestMinor:
			return failure.Unsupportedf("kind cannot start releases before 1.%d", release.OldestMinor)
		case h.cgroupV2 && minor < firstOnCgroupV2:
			return failure.Unsupportedf("releases before 1.%d do not start on a host with cgroup v2", firstOnCgroupV2)
		case h.rootless && minor < firstRootless:
			return failure.Unsupportedf("releases before 1.%d do not start under a rootless engine", firstRootless)
		case spec.Scenario != nil && spec.Scenario.ShutsDown() && minor < firstGraceful:
			return failure.Unsupportedf("a graceful shutdown takes a kubelet of 1.%d", firstGraceful)
		case spec.IPFamily.HasIPv6() && minor < firstWithIPv6:
			return failure.Unsupportedf("ipFamily: %s takes Kubernetes 1.%d", spec.IPFamily, firstWithIPv6)
		}
		if node.Runtime == scenario.CRIO &&
			slices.ContainsFunc(spec.Sidecars, func(s scenario.Sidecar) bool { return s.Registry != nil }) {
			return failure.Unsupportedf("only containerd can pull from a registry side container")
		}
		if err := checkRuntime(node.Runtime, minor, spec.Release); err != nil {
			return err
		}
	}
	if err := checkAddons(spec, h); err != nil {
		return err
	}
	if spec.ControlPlanes > 1 && spec.Release.Version.Minor < firstBalanced {
		return failure.Unsupportedf("three control-plane nodes take Kubernetes 1.%d", firstBalanced)
	}
	hasNFS := slices.ContainsFunc(spec.Sidecars, func(s scenario.Sidecar) bool { return s.NFS != nil })
	if hasNFS && spec.IPFamily == protocol.IPv6Only {
		return failure.Unsupportedf("NFS is mounted only over IPv4; use ipFamily: dual")
	}
	if h.rootless && hasNFS {
		return failure.Unsupportedf("an NFS server needs the host's root, which a rootless engine does not have")
	}
	return nil
}

// checkForeign returns a *failure.Unsupported for what a ready image that relapse did not build cannot have.
func checkForeign(spec backend.Spec) error {
	var why string
	switch {
	case len(spec.Flags[scenario.KubeProxy]) > 0:
		why = "a ready image has its own kube-proxy, which takes no flags"
	case spec.Scenario != nil && spec.Scenario.DisturbsProxy():
		why = "a ready image has its own kube-proxy, which faults cannot reach"
	case spec.Scenario != nil && spec.Scenario.ShutsDown():
		why = "a graceful shutdown takes the node images that relapse builds"
	case spec.IPFamily.HasIPv6():
		why = "IPv6 runs only on the node images that relapse builds"
	case spec.ControlPlanes > 1:
		why = "three control-plane nodes run only on the node images that relapse builds"
	default:
		return nil
	}
	return failure.Unsupportedf("%s; name a version instead", why)
}

func checkRuntime(runtime string, kubeletMinor int, rel release.Release) error {
	switch major := scenario.MajorOf(runtime); {
	case (major == scenario.CRIO || major == scenario.Containerd2) && kubeletMinor < firstWithCRIv1:
		return failure.Unsupportedf("%s cannot serve kubelets before 1.%d", runtime, firstWithCRIv1)
	case major == scenario.Containerd1 && kubeletMinor >= firstWithoutContainerd1:
		return failure.Unsupportedf("%s cannot serve kubelets from 1.%d on", runtime, firstWithoutContainerd1)
	case (major == scenario.Containerd1 || major == scenario.Containerd2) && rel.Ready() && rel.Origin != "":
		return failure.Unsupportedf("the image %s has its own containerd; name a version to run %s",
			rel.Origin, runtime)
	}
	return nil
}

// readRuntimes notes the runtime version that each ready node reports.
func (c *Cluster) readRuntimes(ctx context.Context) error {
	registered, err := c.listNodes(ctx)
	if err != nil {
		return fmt.Errorf("the API server %w", err)
	}
	for _, found := range registered {
		if at := slices.IndexFunc(c.nodes, func(n *Node) bool { return n.NodeName == found.Name }); at >= 0 {
			_, c.nodes[at].RuntimeVersion, _ = strings.Cut(found.Status.NodeInfo.ContainerRuntimeVersion, "://")
		}
	}
	return nil
}
