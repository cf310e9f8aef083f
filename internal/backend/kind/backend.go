package kind

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
)

// Backend makes kind clusters on one engine.
type Backend struct {
	Engine *engine.Engine

	cold bool
	// cores limits how many clusters start at once, since a start starves the pods of those that run.
	cores    *semaphore.Weighted
	nodes    nodeRoom
	findings hostFindings
}

// Options changes how clusters start.
type Options struct {
	// Cold goes without snapshots.
	Cold bool
	// TimeScale, if above 1, lengthens every wait.
	TimeScale float64
}

// Open finds or starts an engine, and removes what killed commands left in it.
func Open(ctx context.Context, c *cache.Cache, options Options) (*Backend, error) {
	e, err := engine.Open(ctx, c)
	if err != nil {
		return nil, err
	}
	e.TimeScale = options.TimeScale
	removed, _, err := e.Sweep(ctx, false)
	if err != nil {
		progress.Sayf(ctx, "%v", err)
	} else if len(removed) > 0 {
		progress.Sayf(ctx, "removed what an earlier command left: %s", strings.Join(removed, ", "))
	}
	cores := max(2, cmp.Or(e.Info().NCPU, runtime.NumCPU())) // one start may take two
	return &Backend{
		Engine: e, cold: options.Cold, cores: semaphore.NewWeighted(int64(cores)), nodes: newNodeRoom(e.Room().Nodes()),
		findings: hostFindings{known: map[string]error{}},
	}, nil
}

// Abilities implements backend.Backend.
func (b *Backend) Abilities() backend.Abilities { return backend.AllAbilities }

// Capacity implements backend.Backend.
func (b *Backend) Capacity() int {
	count, _ := b.Engine.Room().Clusters()
	return count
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
