package image

import (
	"context"

	"github.com/relapse-project/relapse/internal/release"
)

// Release returns the image that has a release's binaries, and is no node yet.
func (b Builder) Release(ctx context.Context, rel release.Release) (Image, error) {
	return b.ensure(ctx, binaries(b.base(), rel, release.Binaries))
}
