package run

import (
	"context"
	"errors"
	"sync"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/progress"
)

// berth holds the cluster of one job, or of several that share it. It starts one when first asked.
type berth struct {
	runner *Runner
	shared bool
	// fresh rules out a cluster that was kept for --reuse.
	fresh bool

	mu      sync.Mutex
	cluster *cluster.Cluster
	err     error
	// spoiled is set once the cluster is not fit for another run.
	spoiled bool
}

var errSpoiled = errors.New("the shared cluster has failed its health check")

func (b *berth) get(ctx context.Context, p *plan, logDir string) (*cluster.Cluster, error) {
	defer progress.Phase(ctx, "cluster")()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.spoiled && b.shared:
		return nil, errSpoiled
	case b.spoiled:
		b.remove(ctx)
	}
	if b.cluster != nil || b.err != nil {
		return b.cluster, b.err
	}
	if b.runner.Reuse && !b.fresh && p.Scenario.Harm() == "" {
		b.cluster = b.runner.starter.Reuse(ctx, p.shape)
	}
	if b.cluster == nil {
		b.cluster, b.err = b.runner.starter.Start(ctx, p.shape, logDir)
	}
	return b.cluster, b.err
}

func (b *berth) spoil() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spoiled = true
}

func (b *berth) remove(ctx context.Context) {
	if err := b.cluster.Remove(ctx); err != nil {
		progress.Sayf(ctx, "%v", err)
	}
	b.cluster, b.spoiled = nil, false
}

// close removes the cluster, or leaves it up if asked to. An interrupted command leaves nothing.
func (b *berth) close(ctx context.Context) {
	var err error
	switch {
	case b.cluster == nil:
	case b.runner.Reuse && !b.spoiled && ctx.Err() == nil:
		err = b.cluster.Park()
	case b.runner.Keep && ctx.Err() == nil:
		err = b.cluster.Site.Keep()
	default:
		b.remove(ctx)
	}
	if err != nil {
		progress.Sayf(ctx, "could not keep the cluster: %v", err)
	}
}
