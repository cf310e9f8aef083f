package kind

import (
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

const (
	// baseEtcd is the etcd of the base image.
	baseEtcd = "3.5.16"
	// kubeadm no longer supports etcd 3.5 from here on.
	firstWithoutBaseEtcd = 36
)

// kubeadmEtcd is a patch of the etcd that a release's kubeadm installs.
func kubeadmEtcd(minor int) string {
	switch {
	case minor < 22:
		return "3.4.16"
	case minor < 34:
		return baseEtcd
	case minor < 37:
		return "3.6.12"
	}
	return "3.7.1"
}

// lastMinor is the minor that a program has after any upgrade.
func lastMinor(spec backend.Spec, first release.Version) int {
	return slices.MaxFunc(append(spec.UpgradeVersions(), first), release.Version.Compare).Minor
}

// etcdFor gives a cluster its kubeadm's etcd if the release or the scenario depends on that, and saves the
// download otherwise. An upgrade keeps the etcd that it starts with.
func etcdFor(spec backend.Spec, mayDownload bool) (string, error) {
	version := spec.Release.Version
	wanted := kubeadmEtcd(version.Minor)
	switch {
	case wanted == baseEtcd || !spec.ReadsEtcd && lastMinor(spec, version) < firstWithoutBaseEtcd:
		return baseEtcd, nil
	case !mayDownload:
		return "", failure.Unsupportedf("this run needs etcd %s under Kubernetes %s, and downloads are off; "+
			"unset RELAPSE_NO_PULL, or set RELAPSE_GITHUB_URL", wanted, version)
	}
	return wanted, nil
}

// nodeImage says what the node at index is made of. A foreign image keeps its own runtime and etcd.
func (s Shape) nodeImage(spec backend.Spec, index int) image.Node {
	node := spec.Nodes[index]
	made := image.Node{Release: spec.Release, Kubelet: node.Kubelet, CRIO: node.Runtime == scenario.CRIO}
	if s.Foreign {
		return made
	}
	kubelet := kubeletVersion(spec, node)
	recent := spec.RecentRuntime && kubelet.Minor >= firstWithCRIv1
	made.Containerd = scenario.ExactContainerd(node.Runtime)
	made.Containerd2 = scenario.MajorOf(node.Runtime) == scenario.Containerd2 ||
		node.Runtime == scenario.Containerd && (recent || lastMinor(spec, kubelet) >= firstOnContainerd2)
	made.RecentRunc = made.Containerd2 || made.CRIO && recent
	if index < max(1, spec.ControlPlanes) && s.Etcd != baseEtcd {
		made.Etcd = s.Etcd
	}
	return made
}
