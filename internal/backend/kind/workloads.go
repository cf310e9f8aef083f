package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
)

// obtainImages lists all of the user's images that are missing, before anything is built or started.
// Those of the manifests that the engine has join the spec's own.
func (p *Plan) obtainImages(ctx context.Context) (missing error) {
	p.spec.Images = slices.Clone(p.spec.Images)
	for _, name := range p.spec.Images {
		_, err := p.backend.Engine.Obtain(ctx, name)
		missing = errors.Join(missing, err)
	}
	for _, found := range p.spec.Found {
		switch _, err := p.backend.Engine.Obtain(ctx, found.Name); {
		case err == nil:
			p.spec.Images = append(p.spec.Images, found.Name)
		case found.Required:
			missing = errors.Join(missing, fmt.Errorf("%s:%d: %w", found.File, found.Line, err))
		default:
			progress.Sayf(ctx, "warning: %s:%d: %v", found.File, found.Line, err)
		}
	}
	return missing
}

// LoadImage implements backend.ImageLoader.
func (c *Cluster) LoadImage(ctx context.Context, name string) error {
	lease := c.site.Engine.Cache.NewLease()
	defer lease.Close()
	folder, err := image.Builder{Engine: c.site.Engine, Lease: lease}.Workload(ctx, name)
	if err != nil {
		return err
	}
	if err := c.loadWorkload(ctx, name, folder); err != nil {
		return fmt.Errorf("loading image %s into the nodes: %w", name, err)
	}
	c.late.Store(name, true)
	return nil
}

// ImportImage implements backend.Importer.
func (c *Cluster) ImportImage(ctx context.Context, name string) error {
	if err := c.LoadImage(ctx, name); err != nil {
		return err
	}
	return c.eachNode(func(_ int, node *Node) error { return node.pull(ctx, name) })
}

// ImportArchive implements backend.Importer.
func (c *Cluster) ImportArchive(ctx context.Context, path string) error {
	return c.eachNode(func(_ int, node *Node) error {
		archive, err := os.Open(path)
		if err != nil {
			return err
		}
		defer archive.Close()
		var output strings.Builder
		code, err := node.Exec(ctx, machines.Streams{Stdin: archive, Stdout: io.Discard, Stderr: &output},
			strings.Fields(importCommand)...)
		if err == nil && code != 0 {
			err = fmt.Errorf("importing %s: %w", path, &machines.ExitError{Code: code, Output: output.String()})
		}
		return err
	})
}

// importCommand leaves the unpacking to the runtime, which knows its snapshotter.
const importCommand = "ctr --namespace k8s.io images import --all-platforms --digests --no-unpack -"

// Load gives the clusters that --keep has left the engine's present build of each image. It returns their names.
func (b *Backend) Load(ctx context.Context, images []string) (clusters []string, err error) {
	lease := b.Engine.Cache.NewLease()
	defer lease.Close()
	sites, err := b.Engine.Sites(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range sites {
		site, free := b.Engine.ClaimSite(name)
		if !free {
			continue
		}
		if site.Kept() && !isParked(site) {
			clusters = append(clusters, name)
			err = errors.Join(err, load(ctx, image.Builder{Engine: b.Engine, Lease: lease}, site, images))
		}
		site.Release()
	}
	if len(clusters) == 0 {
		return nil, failure.Inputf("no cluster is up; leave one with `relapse run --keep`")
	}
	return clusters, err
}

func load(ctx context.Context, builder image.Builder, site *engine.Site, images []string) error {
	containers, err := site.Containers(ctx, client.ContainerListOptions{})
	if err != nil {
		return err
	}
	c := &Cluster{site: site}
	for _, item := range containers {
		name := strings.TrimPrefix(item.Names[0], "/"+site.Name+"-")
		if !strings.HasPrefix(name, engine.SidecarPrefix) && name != protocol.LoadBalancer {
			c.nodes = append(c.nodes, &Node{Container: site.Container(name), NodeName: name})
		}
	}
	for _, name := range images {
		folder, err := builder.Workload(ctx, name)
		if err != nil {
			return err
		}
		if err := c.loadImages(ctx, folder); err != nil {
			return fmt.Errorf("loading image %s: %w", name, err)
		}
		// With IfNotPresent, a node would go on using the build that it has.
		if err := c.eachNode(func(_ int, node *Node) error { return node.pull(ctx, name) }); err != nil {
			return fmt.Errorf("replacing image %s: %w", name, err)
		}
	}
	return nil
}

// loadWorkload lets pods start one of the user's images.
func (c *Cluster) loadWorkload(ctx context.Context, name, folder string) error {
	if err := c.loadImages(ctx, folder); err != nil {
		return err
	}
	return c.nameByDigest(ctx, name)
}

// nameByDigest hands containerd a pinned image of the store under that name, for which the store cannot answer.
func (c *Cluster) nameByDigest(ctx context.Context, name string) error {
	ref, err := imageref.Parse(name)
	if err != nil {
		return err
	}
	return c.eachNode(func(_ int, node *Node) error {
		if ref.Digest == "" || node.Runtime == scenario.CRIO {
			return nil
		}
		return node.pull(ctx, name)
	})
}

func (n *Node) pull(ctx context.Context, name string) error {
	ref, err := imageref.Parse(name)
	if err == nil {
		_, err = n.Run(ctx, "sh", "-ec", pullScript, "sh", ref.Stored().String(), ref.String())
	}
	return err
}

// pullScript takes the image $1 from the store, and names it $2.
const pullScript = `systemctl -q is-active containerd ||
  { echo "this takes containerd; use imagePullPolicy: Always"; exit 1; }
ctr --namespace k8s.io images pull --hosts-dir /etc/containerd/certs.d "$1" >/dev/null
[ "$1" = "$2" ] || ctr --namespace k8s.io images tag --force "$1" "$2"`
