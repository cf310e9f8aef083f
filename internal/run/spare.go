package run

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/progress"
)

// LeaveSpare starts a cluster such as the job takes, and leaves it for a later command.
func (r *Runner) LeaveSpare(ctx context.Context, job Job) error {
	err := r.withPlan(progress.WithLabel(ctx, "spare"), job, r.pool.LeaveSpare)
	if err != nil {
		return fmt.Errorf("starting a spare cluster: %w", err)
	}
	return nil
}

// AbandonClusters leaves the removal of clusters whose runs are over to a later command. Call it before any run.
func (r *Runner) AbandonClusters() { r.pool.Abandon() }

// LookAhead gets ready for the runs that a search may ask for next, while the present one waits for its verdict.
type LookAhead struct {
	runner  *Runner
	ctx     context.Context // it outlives each run
	cancel  context.CancelFunc
	working sync.WaitGroup
}

// NewLookAhead returns one that works until ctx ends or it is stopped.
func (r *Runner) NewLookAhead(ctx context.Context) *LookAhead {
	ctx, cancel := context.WithCancel(progress.WithLabel(ctx, "ahead"))
	return &LookAhead{runner: r, ctx: ctx, cancel: cancel}
}

// Build builds the images of jobs. Their runs report a failure.
func (a *LookAhead) Build(jobs ...Job) {
	if a.runner.inTurn {
		return
	}
	a.working.Go(func() {
		for _, job := range jobs {
			_ = a.runner.withPlan(a.ctx, job, func(context.Context, backend.Plan, string) error { return nil })
		}
	})
}

// Start starts a job's cluster after a delay, unless the present run is over by then.
func (a *LookAhead) Start(job Job, delay time.Duration, over <-chan struct{}) {
	if a.runner.inTurn {
		return
	}
	a.working.Go(func() {
		select {
		case <-time.After(delay):
		case <-over:
			return
		}
		_ = a.runner.withPlan(a.ctx, job, func(ctx context.Context, plan backend.Plan, logDir string) error {
			if saved := job.blank(); !isClosed(over) && (!a.runner.Saved || !a.runner.loadVerdict(job, plan, &saved)) {
				a.runner.pool.StartAhead(ctx, plan, logDir)
			}
			return nil
		})
	})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Repeating returns the job, made so that another cluster like its own is started once it is under way.
func (a *LookAhead) Repeating(job Job) Job {
	same := job
	job.Underway = func() { a.Start(same, 0, nil) }
	return job
}

// Stop deletes the clusters that no run came for.
func (a *LookAhead) Stop() {
	a.cancel()
	a.working.Wait()
}

func (r *Runner) withPlan(
	ctx context.Context, job Job, use func(ctx context.Context, plan backend.Plan, logDir string) error,
) error {
	plan, err := r.Prepare(ctx, job)
	if err != nil {
		return err
	}
	defer plan.Close()
	scratch, discard, err := r.cache.TempDir()
	defer discard()
	if err != nil {
		return err
	}
	return use(ctx, plan, scratch)
}
