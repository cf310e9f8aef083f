package run

import (
	"context"

	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// forRelease returns the job's scenario with its charts rendered for the job's release. If that fails, so does the run.
func (r *Runner) forRelease(ctx context.Context, job Job) *scenario.Scenario {
	if !job.Scenario.AsksCluster() {
		return job.Scenario
	}
	start, err := r.startingRelease(ctx, job)
	if err != nil {
		return job.Scenario
	}
	var rendered *scenario.Scenario
	err = interrupt.Run(ctx, func(context.Context) (err error) {
		rendered, err = load.ForRelease(job.Scenario.Stretched(1), start.Version.String(), job.Release.Version.String())
		return err
	})
	if err != nil {
		return job.Scenario
	}
	return rendered
}
