package kind

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
)

// Backend makes kind clusters on one engine.
type Backend struct {
	Engine  *engine.Engine
	starter Starter
}

// Open finds or starts an engine, and removes what killed commands left in it. cold goes without snapshots.
func Open(ctx context.Context, c *cache.Cache, cold bool) (*Backend, error) {
	e, err := engine.Open(ctx, c)
	if err != nil {
		return nil, err
	}
	removed, _, err := e.Sweep(ctx, false)
	if err != nil {
		progress.Sayf(ctx, "%v", err)
	} else if len(removed) > 0 {
		progress.Sayf(ctx, "removed what an earlier command left: %s", strings.Join(removed, ", "))
	}
	b := &Backend{Engine: e}
	b.starter = Starter{Engine: e, Cold: cold, Cores: semaphore.NewWeighted(int64(max(2, b.cores())))}
	return b, nil
}

func (b *Backend) cores() int { return cmp.Or(b.Engine.Info().NCPU, runtime.NumCPU()) }

// Capacity implements backend.Backend. A cluster that waits takes about a gigabyte and a fifth of a core.
func (b *Backend) Capacity() int {
	return max(1, min(2*b.cores()+1, int(b.Engine.Info().MemTotal>>31)))
}

// LocalRelease implements backend.Backend.
func (b *Backend) LocalRelease(ctx context.Context, name string) (release.Release, error) {
	if form, _ := release.Classify(name); form == release.Image {
		return image.ReadyRelease(ctx, b.Engine, name)
	}
	rel, err := release.FromFolder(ctx, name, b.Engine.Arch())
	if err != nil {
		return rel, failure.Inputf("%w: %w", release.ErrUnknown, err)
	}
	return rel, nil
}
