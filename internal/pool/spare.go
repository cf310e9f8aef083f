package pool

import (
	"context"
	"errors"

	"github.com/relapse-project/relapse/internal/backend"
)

// ahead is a cluster that was started before anybody asked for it. cluster is nil if that failed.
type ahead struct {
	ready   chan struct{}
	cluster backend.Cluster
}

// StartAhead starts a cluster for a trial that is sure to come, if there is room beside the one that is running.
// The first slot that asks for the same plan gets it. Call DropAhead in the end.
func (p *Pool) StartAhead(ctx context.Context, plan backend.Plan, logDir string) {
	p.mu.Lock()
	if p.ahead[plan.Key()] != nil || len(p.ahead)+2 > p.options.Limit {
		p.mu.Unlock()
		return
	}
	early := &ahead{ready: make(chan struct{})}
	p.ahead[plan.Key()] = early
	p.mu.Unlock()
	defer close(early.ready)
	early.cluster, _ = plan.Create(ctx, logDir) // its trial tries again, and reports a failure
}

// takeAhead returns nil if no cluster was started for the plan.
func (p *Pool) takeAhead(ctx context.Context, key string) backend.Cluster {
	p.mu.Lock()
	early := p.ahead[key]
	p.mu.Unlock()
	if early == nil {
		return nil
	}
	select {
	case <-early.ready:
	case <-ctx.Done():
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ahead[key] != early {
		return nil // another slot was quicker
	}
	delete(p.ahead, key)
	return early.cluster
}

// DropAhead deletes the clusters that no trial came for. No StartAhead may be running.
func (p *Pool) DropAhead(ctx context.Context) (problems error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, early := range p.ahead {
		if delete(p.ahead, key); early.cluster != nil {
			problems = errors.Join(problems, early.cluster.Delete(ctx))
		}
	}
	return problems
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
