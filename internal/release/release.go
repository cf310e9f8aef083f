package release

import (
	"context"
	"fmt"
)

// Binaries are the programs of a release that a node image holds.
var Binaries = []string{
	"kubeadm", "kubelet", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy",
}

// Release is something to run: a published release, a folder of binaries or a ready kind image.
type Release struct {
	Version Version
	// Source has the binaries. It is nil for a ready image.
	Source Source
	// Origin is the folder or image, as the user named it. It is empty for a published release.
	Origin string
}

// Ready says whether Origin is a ready kind image.
func (r Release) Ready() bool { return r.Source == nil }

// DownloadSize is roughly the bytes that fetching the release downloads.
func (r Release) DownloadSize() int64 {
	switch r.Source.(type) {
	case *conda:
		return 140e6 // three packed packages
	case *official:
		return 480e6 // seven binaries as they are
	}
	return 0
}

// HasKubectl says whether the release comes with its own kubectl. If not, its nodes have that of another patch.
func (r Release) HasKubectl(ctx context.Context) (bool, error) {
	if source, ok := r.Source.(*conda); ok {
		return source.hasKubectl(ctx, r.Version)
	}
	return true, nil
}

func (r Release) String() string {
	if r.Origin == "" {
		return r.Version.String()
	}
	return fmt.Sprintf("%s (%s)", r.Version, r.Origin)
}

// Source is where binaries come from.
type Source interface {
	// ID tells sources apart in cache keys: the same ID and version mean the same binaries.
	ID() string
	// Fetch returns the path of each named binary. It may keep files in scratch.
	Fetch(ctx context.Context, v Version, names []string, scratch string) (map[string]string, error)
}
