package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/progress"
)

// ahead is a cluster that was started before anybody asked for it.
type ahead struct {
	// offer is closed if the start has failed, or the cluster is gone.
	offer chan backend.Cluster
	drop  context.CancelFunc
}

// StartAhead starts a cluster for a trial that may come next, if there is room beside those that are up. It returns
// once a slot has taken the cluster. It deletes the cluster instead if ctx ends, or if the next slot needs another.
func (p *Pool) StartAhead(ctx context.Context, plan backend.Plan, logDir string) {
	ctx, drop := context.WithCancel(ctx)
	defer drop()
	early := &ahead{offer: make(chan backend.Cluster), drop: drop}
	if !p.addAhead(plan.Key(), early) {
		return
	}
	defer close(early.offer)
	defer p.removeAhead(early)
	cluster, err := plan.Create(ctx, logDir)
	if err != nil {
		return // its trial tries again, and reports a failure
	}
	select {
	case early.offer <- cluster:
	case <-ctx.Done():
		if err := cluster.Delete(ctx); err != nil {
			progress.Sayf(ctx, "%v", err)
		}
	}
}

func (p *Pool) addAhead(key string, early *ahead) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	// It must not take the host's room from a slot that has passed takeAhead.
	full := p.obtaining.Load() > 0 || int(p.up.Load())+len(p.ahead) >= p.options.Limit
	if full || p.options.Reuse || p.ahead[key] != nil {
		return false
	}
	p.ahead[key] = early
	return true
}

func (p *Pool) removeAhead(early *ahead) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.ahead, func(_ string, other *ahead) bool { return other == early })
}

// takeAhead returns nil if no cluster was started for the plan. It drops the others, which may hold the room that this
// one needs.
func (p *Pool) takeAhead(ctx context.Context, key string) backend.Cluster {
	p.mu.Lock()
	wanted := p.ahead[key]
	delete(p.ahead, key)
	others := slices.Collect(maps.Values(p.ahead))
	clear(p.ahead)
	p.mu.Unlock()
	for _, other := range others {
		other.drop()
	}
	for _, other := range others {
		// One that became ready just now may offer itself once more.
		if cluster := <-other.offer; cluster != nil {
			_ = cluster.Delete(ctx) // the next command removes what is left
		}
	}
	if wanted == nil {
		return nil
	}
	defer context.AfterFunc(ctx, wanted.drop)()
	return <-wanted.offer
}

// LeaveSpare parks a cluster that has never been used, for a later command.
func (p *Pool) LeaveSpare(ctx context.Context, plan backend.Plan, logDir string) error {
	if err := p.backend.TrimParked(ctx, p.options.Limit-1); err != nil {
		return err
	}
	cluster, err := plan.Create(ctx, logDir)
	if err != nil {
		return err
	}
	return cluster.Park()
}
