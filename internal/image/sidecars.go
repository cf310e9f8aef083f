package image

import (
	"context"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/release"
)

// NFS returns the NFS server's image.
func (b Builder) NFS(ctx context.Context) (Image, error) {
	return b.ensure(ctx, &recipe{name: "nfs", doing: "building the NFS server image", parents: map[string]*recipe{"DEBIAN": b.debian()}})
}

// ModernHost returns an image with a current logger and journald.
func (b Builder) ModernHost(ctx context.Context) (Image, error) { return b.ensure(ctx, b.base()) }

// EL7Host returns centos:7 or, where that cannot be had, a stand-in with a logger as old.
func (b Builder) EL7Host(ctx context.Context) (built Image, standIn bool, err error) {
	const centos = "centos:7"
	if info, err := b.Engine.Obtain(ctx, centos); err == nil {
		return Image{Reference: centos, ID: info.ID}, false, nil
	}
	const spec = "util-linux=2.35"
	built, err = b.ensure(ctx, &recipe{
		name: "el7", doing: "building an EL7-style host with micromamba, since " + centos + " cannot be pulled",
		parents: map[string]*recipe{"BASE": b.base()}, inputs: []string{spec},
		stage: func(ctx context.Context, dir, scratch string) error {
			prefix := filepath.Join(scratch, "prefix")
			_, err := release.Micromamba(ctx, filepath.Join(scratch, "root"), b.Engine.Arch(), "create", "--yes", "--no-deps", "--prefix="+prefix, spec)
			if err != nil {
				return err
			}
			return place(filepath.Join(prefix, "bin/logger"), dir, "/usr/bin/logger")
		},
	})
	return built, true, err
}
