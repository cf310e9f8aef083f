package image

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/release"
)

// Node says what a node image is made of.
type Node struct {
	Release release.Release
	// Kubelet, if set, replaces the release's own.
	Kubelet *release.Release
	// The runtime is containerd 1.6, unless one of these is set. Containerd is an exact version.
	CRIO, Containerd2 bool
	Containerd        string
	// RecentRunc replaces runc 1.1, which cannot give a pod a user namespace.
	RecentRunc bool
	// Etcd, if set, is the version that replaces the base image's.
	Etcd string
}

// Node returns the image for a node.
func (b Builder) Node(ctx context.Context, node Node) (Image, error) {
	if node.Kubelet != nil && node.Kubelet.Ready() {
		return Image{}, fmt.Errorf("a kubelet cannot be taken from the ready image %s; name a version or a folder",
			node.Kubelet.Origin)
	}
	if !node.Release.Ready() {
		built, err := b.ensure(ctx, b.fitted(b.node(node.Release), node))
		return built, explainContainerd(node.Containerd, err)
	}
	r, err := b.ready(ctx, node.Release)
	if err != nil {
		return Image{}, err
	}
	return b.ensure(ctx, b.fitted(r, node))
}

// fitted lays the node's own runtime, etcd and kubelet over the image of its release.
func (b Builder) fitted(r *recipe, node Node) *recipe {
	switch {
	case node.CRIO:
		r = b.crio(r)
	case node.Containerd != "":
		r = b.withContainerd(r, node.Containerd)
	case node.Containerd2:
		r = b.withRuntime(r, release.Containerd)
	}
	if node.RecentRunc {
		r = b.withRuntime(r, release.Runc)
	}
	if node.Etcd != "" {
		r = b.withDownload(r, release.Etcd(node.Etcd))
	}
	if node.Kubelet != nil {
		r = binaries(r, *node.Kubelet, []string{"kubelet"})
	}
	return r
}

// checkArch refuses an image that the programs which relapse lays over it could not run in.
func checkArch(e *engine.Engine, reference, arch string) error {
	if arch == e.Arch() {
		return nil
	}
	return fmt.Errorf("your image %s is for %s, and the engine for %s; run `docker pull --platform linux/%[3]s %[1]s`",
		reference, arch, e.Arch())
}

// Base returns the image that the nodes of all releases start from.
func (b Builder) Base(ctx context.Context) (Image, error) { return b.ensure(ctx, b.base()) }

func (b Builder) base() *recipe {
	return b.onDebian("base", "building the base image (systemd, containerd, etcd)")
}

// binaries lays the named programs of a release over parent.
func binaries(parent *recipe, rel release.Release, names []string) *recipe {
	whole := len(names) > 1
	r := &recipe{
		name: "release", doing: fmt.Sprintf("fetching Kubernetes %s", rel), label: rel.Version.String(),
		parents: map[string]*recipe{"BASE": parent}, inputs: append([]string{rel.Source.ID()}, names...),
	}
	if !whole {
		r.doing, r.label = fmt.Sprintf("fetching kubelet %s", rel), "kubelet-"+r.label
	}
	r.stage = func(ctx context.Context, dir, scratch string) error {
		paths, err := rel.Source.Fetch(ctx, rel.Version, names, scratch)
		if err != nil {
			return err
		}
		for _, name := range names {
			err = errors.Join(err, place(paths[name], dir, protocol.ProgramPath(name)))
		}
		if whole {
			err = errors.Join(err,
				cache.WriteFile(filepath.Join(dir, "files/kind/version"), []byte("v"+rel.Version.String())))
		}
		return err
	}
	return r
}

func (b Builder) node(rel release.Release) *recipe {
	return &recipe{
		name: "node", doing: fmt.Sprintf("building the node image for %s", rel), label: rel.Version.String(),
		parents: map[string]*recipe{"RELEASE": binaries(b.base(), rel, release.Binaries)},
		inputs:  []string{agentKey()}, stage: b.stageAgent,
	}
}

func (b Builder) stageAgent(ctx context.Context, dir, _ string) error {
	agent, err := b.Agent(ctx)
	if err != nil {
		return err
	}
	return place(agent, dir, protocol.AgentPath)
}

// Release returns the image that has a release's binaries, and is no node yet.
func (b Builder) Release(ctx context.Context, rel release.Release) (Image, error) {
	return b.ensure(ctx, binaries(b.base(), rel, release.Binaries))
}

// HasRelease says whether the engine has a release's binaries, so that its node image needs no download.
func HasRelease(ctx context.Context, e *engine.Engine, rel release.Release) (bool, error) {
	if rel.Ready() {
		return true, nil
	}
	_, found, err := e.Image(ctx, binaries(Builder{Engine: e}.base(), rel, release.Binaries).reference())
	return found, err
}
