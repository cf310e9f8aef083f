// Package pool decides which cluster a trial gets, a fresh, shared or parked one.
// It keeps the one count of those that are up.
package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/progress"
)

// Options says what becomes of clusters.
type Options struct {
	// Limit is how many may be up at once, parked ones included.
	Limit int
	// Reuse takes and parks clusters between commands. Keep leaves each up for a person, outside Limit.
	Reuse, Keep bool
}

// Pool hands out slots.
type Pool struct {
	backend backend.Backend
	options Options
	free    *semaphore.Weighted
	// abandons is set if a later command is to remove the clusters.
	abandons bool
	// up counts the clusters that slots have or are creating.
	up atomic.Int64
	// obtaining counts the slots that are waiting for a cluster.
	obtaining atomic.Int64
	// parking lets one slot at a time park, unpark or trim, so that none trims by a count that has since changed.
	parking *semaphore.Weighted

	mu    sync.Mutex
	ahead map[string]*ahead
}

// New returns a pool with no cluster.
func New(b backend.Backend, options Options) *Pool {
	free := semaphore.NewWeighted(int64(options.Limit))
	return &Pool{
		backend: b, options: options, free: free, parking: semaphore.NewWeighted(1), ahead: map[string]*ahead{},
	}
}

// Abandon leaves the clusters that would be deleted at a slot's end to a later command. Call it before Reserve.
func (p *Pool) Abandon() { p.abandons = true }

// Slot is room for one cluster, which it starts when it is first asked.
type Slot struct {
	pool     *Pool
	reserved bool
	shared   bool
	users    atomic.Int64
	// retired is set once the cluster is not fit for another trial.
	retired atomic.Bool
	// asked is closed by noteAsked, once a user has asked for the cluster or left.
	asked     chan struct{}
	noteAsked func()

	// turn guards the rest, and is held during a start.
	turn    *semaphore.Weighted
	cluster backend.Cluster
	key     string
	err     error
}

// ErrUnfit says that a shared cluster cannot take a trial, which should be run on one of its own.
var ErrUnfit = errors.New("the shared cluster cannot be used")

// Reserve waits for room. Each of the users must Leave the slot. If ctx ends first, the slot gives no cluster.
func (p *Pool) Reserve(ctx context.Context, users int) *Slot {
	s := &Slot{pool: p, shared: users > 1, turn: semaphore.NewWeighted(1), asked: make(chan struct{})}
	s.noteAsked = sync.OnceFunc(func() { close(s.asked) })
	s.users.Store(int64(users))
	s.err = p.free.Acquire(ctx, 1)
	s.reserved = s.err == nil
	return s
}

// Shared says whether the slot has several users.
func (s *Slot) Shared() bool { return s.shared }

// Asked is closed once a user has asked for the cluster, or has left.
func (s *Slot) Asked() <-chan struct{} { return s.asked }

// Get returns a cluster that is as plan says. mayReuse allows one that an earlier command parked.
func (s *Slot) Get(ctx context.Context, plan backend.Plan, mayReuse bool, logDir string) (backend.Cluster, error) {
	defer progress.Phase(ctx, "cluster")()
	s.noteAsked()
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	switch {
	case s.err != nil:
		return nil, s.err
	case s.cluster == nil:
	case !s.retired.Load() && s.key == plan.Key():
		return s.cluster, nil
	case s.shared && s.retired.Load():
		return nil, fmt.Errorf("%w: it has failed its health check", ErrUnfit)
	case s.shared:
		return nil, fmt.Errorf("%w: an image has changed since it started", ErrUnfit)
	default:
		s.end(ctx, s.cluster.Delete)
	}
	s.retired.Store(false)
	s.key = plan.Key()
	s.cluster, s.err = s.pool.obtain(ctx, plan, mayReuse, logDir)
	return s.cluster, s.err
}

func (p *Pool) obtain(ctx context.Context, plan backend.Plan, mayReuse bool, logDir string) (backend.Cluster, error) {
	p.obtaining.Add(1)
	defer p.obtaining.Add(-1)
	if p.options.Reuse {
		if cluster, found, err := p.unparkOrMakeRoom(ctx, plan, mayReuse); found || err != nil {
			return cluster, err
		}
	} else {
		p.up.Add(1)
		if cluster := p.takeAhead(ctx, plan.Key()); cluster != nil {
			return cluster, nil
		}
		if spare, found := plan.Unpark(ctx, false); found {
			return spare, nil
		}
	}
	cluster, err := plan.Create(ctx, logDir)
	if err != nil {
		p.up.Add(-1)
		return nil, err
	}
	return cluster, nil
}

// unparkOrMakeRoom counts one more cluster, unless it fails: a parked one, or one that there is now room to create.
func (p *Pool) unparkOrMakeRoom(ctx context.Context, plan backend.Plan, mayReuse bool) (backend.Cluster, bool, error) {
	if err := p.parking.Acquire(ctx, 1); err != nil {
		return nil, false, err
	}
	defer p.parking.Release(1)
	if cluster, found := plan.Unpark(ctx, mayReuse); found {
		p.up.Add(1)
		return cluster, true, nil
	}
	if err := p.backend.TrimParked(ctx, p.options.Limit-int(p.up.Load())-1); err != nil {
		return nil, false, fmt.Errorf("making room among the clusters that --reuse has left: %w", err)
	}
	p.up.Add(1)
	return nil, false, nil
}

// Retire says that the cluster is not fit for another trial.
func (s *Slot) Retire() { s.retired.Store(true) }

// Leave is a user's last call. After the last user's, the cluster is deleted, or left up if the
// options say so. An interrupted command leaves nothing.
func (s *Slot) Leave(ctx context.Context) {
	s.noteAsked()
	if s.users.Add(-1) > 0 {
		return
	}
	abandoner, canAbandon := s.cluster.(backend.Abandoner)
	switch options := s.pool.options; {
	case s.cluster == nil:
	case options.Reuse && !s.retired.Load() && ctx.Err() == nil:
		s.park(ctx)
	case options.Keep && ctx.Err() == nil:
		s.end(ctx, func(context.Context) error { return s.cluster.Keep() })
	case s.pool.abandons && canAbandon && ctx.Err() == nil:
		s.end(ctx, func(context.Context) error { return abandoner.Abandon() })
	default:
		s.end(ctx, s.cluster.Delete)
	}
	if s.reserved {
		s.pool.free.Release(1)
	}
}

func (s *Slot) park(ctx context.Context) {
	_ = s.pool.parking.Acquire(context.WithoutCancel(ctx), 1) // only its context can fail it
	defer s.pool.parking.Release(1)
	s.end(ctx, func(context.Context) error { return s.cluster.Park() })
}

// end lets go of the cluster. A failure changes no verdict, and the next command removes what is left.
func (s *Slot) end(ctx context.Context, how func(context.Context) error) {
	if err := how(ctx); err != nil {
		progress.Sayf(ctx, "%v", err)
	}
	s.cluster = nil
	s.pool.up.Add(-1)
}
