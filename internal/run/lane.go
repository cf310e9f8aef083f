package run

import (
	"cmp"
	"context"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/pool"
	"github.com/relapse-project/relapse/internal/result"
)

// Lane runs one job after another. A job gets the cluster of the one before if that went well, touched only objects
// and pods, and left nothing: a list of all objects must show the cluster as it was.
type Lane struct {
	runner *Runner
	slot   *pool.Slot
	// lostClock keeps later jobs on the real clock, since they run the same programs.
	lostClock string
}

// NewLane waits for room for a cluster. Close it.
func (r *Runner) NewLane(ctx context.Context) *Lane {
	return &Lane{runner: r, slot: r.pool.Reserve(ctx, 1)}
}

// Run runs a job. With fresh, it gets a cluster that nothing has used.
func (l *Lane) Run(ctx context.Context, job Job, fresh bool) result.Result {
	ctx = klog.NewContext(ctx, logr.Discard()) // as in runWithRetry
	job.inLane, job.lostClock = true, l.lostClock
	if fresh {
		l.slot.Retire()
	}
	made := l.runner.execute(ctx, job, l.slot, true)
	if made.needsOtherCluster() && ctx.Err() == nil {
		l.lostClock = cmp.Or(l.lostClock, made.lostClock)
		job.madePolicy, job.lostClock = made.needsPolicies, l.lostClock
		made = l.runner.execute(ctx, job, l.slot, true)
	}
	if made.Cluster == "" {
		l.renew(ctx)
	}
	return made.Result
}

// Warm starts the cluster that a job will take. A failure is left for that job to meet.
func (l *Lane) Warm(ctx context.Context, job Job) {
	err := l.runner.withPlan(ctx, job, func(ctx context.Context, plan backend.Plan, logDir string) error {
		_, err := l.slot.Get(ctx, plan, false, logDir)
		return err
	})
	if err != nil {
		l.renew(ctx)
	}
}

// renew replaces the slot, which would go on giving the failure of one start.
func (l *Lane) renew(ctx context.Context) {
	l.Close(ctx)
	l.slot = l.runner.pool.Reserve(ctx, 1)
}

// handOn says whether a lane's cluster may be put back for the next job.
func handOn(outcome judge.Outcome) bool { return outcome.Verdict == judge.Fixed || outcome.IdleFault }

// Close deletes the lane's cluster.
func (l *Lane) Close(ctx context.Context) {
	l.slot.Retire()
	l.slot.Leave(ctx)
}
