package run

import (
	"context"
	"fmt"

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

// prepareAhead builds the images of a job that may come next and, if it is sure to, starts its cluster. Its run reports a failure.
func (r *Runner) prepareAhead(ctx context.Context, job Job, sure bool) {
	_ = r.withPlan(progress.WithLabel(ctx, "ahead"), job, func(ctx context.Context, plan backend.Plan, logDir string) error {
		if saved := job.blank(); sure && (!r.Saved || !r.loadVerdict(job, plan, &saved)) {
			r.pool.StartAhead(ctx, plan, logDir)
		}
		return nil
	})
}

func (r *Runner) withPlan(ctx context.Context, job Job, use func(ctx context.Context, plan backend.Plan, logDir string) error) error {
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
