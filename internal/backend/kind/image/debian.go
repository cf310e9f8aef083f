package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/debian"
	"github.com/relapse-project/relapse/internal/progress"
)

const officialDebian = "debian:bookworm-slim"

// Debian returns the Debian 12 that all other images start from.
func (b Builder) Debian(ctx context.Context) (Image, error) { return b.ensure(ctx, b.debian()) }

func (b Builder) debian() *recipe {
	r := &recipe{name: "debian", doing: "getting Debian 12", produce: b.pullOrBootstrap}
	if name := os.Getenv("RELAPSE_BASE_IMAGE"); name != "" {
		r.inputs = []string{name}
		r.produce = func(ctx context.Context, scratch, reference string) error {
			return b.adopt(ctx, name, scratch, reference)
		}
	}
	return r
}

// onDebian is the recipe of an image that starts from it.
func (b Builder) onDebian(name, doing string) *recipe {
	return &recipe{name: name, doing: doing, parents: map[string]*recipe{"DEBIAN": b.debian()}}
}

// adopt adds a layer of our own to an image, so that evicting the result never removes the user's image.
func (b Builder) adopt(ctx context.Context, name, scratch, reference string) error {
	info, err := b.Engine.Obtain(ctx, name)
	if err != nil {
		return err
	}
	if err := checkArch(b.Engine, name, info.Architecture); err != nil {
		return err
	}
	dockerfile := "FROM " + name + "\nLABEL relapse.base=debian\n"
	if err := os.WriteFile(filepath.Join(scratch, "Dockerfile"), []byte(dockerfile), 0o600); err != nil {
		return err
	}
	return b.Engine.Build(ctx, scratch, reference, nil)
}

func (b Builder) pullOrBootstrap(ctx context.Context, scratch, reference string) error {
	_, pullErr := b.Engine.Obtain(ctx, officialDebian)
	if pullErr == nil {
		return b.adopt(ctx, officialDebian, scratch, reference)
	}
	progress.Sayf(ctx, "%s cannot be pulled, so bootstrapping it with mmdebstrap", officialDebian)
	path := filepath.Join(scratch, "debian.tar")
	if err := debian.Bootstrap(ctx, b.Engine.Cache, "bookworm", path); err != nil {
		return errors.Join(pullErr, err)
	}
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	return b.Engine.Import(ctx, archive, reference)
}
