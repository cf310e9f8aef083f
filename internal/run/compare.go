package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/compare"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Compared is a comparison with its runs.
type Compared struct {
	result.Comparison
	// Confirmed is Differences as compare has them.
	Confirmed []compare.Difference
	Runs      []result.Result

	// rounds counts those that have begun.
	rounds int
}

// Compare runs a probe on two releases or, if it upgrades, on the second. What differs must do so in
// a second round too. all keeps the differences that are normal.
func (r *Runner) Compare(ctx context.Context, probe *scenario.Scenario, from, to release.Release, all bool) *Compared {
	c := &Compared{Comparison: result.Comparison{
		From: from.String(), To: to.String(), Upgrade: probe.Cluster.UpgradeFrom != "",
		Differences: []result.Difference{}, Tried: []string{}, Untried: []string{},
	}}
	jobs := []Job{{Scenario: probe, Release: from}, {Scenario: probe, Release: to}}
	if c.Upgrade {
		jobs = jobs[1:]
	}
	first, err := c.round(ctx, r, jobs)
	if !all {
		first, c.Normal = first.WithoutNormal()
	}
	var second compare.Findings
	if err == nil && len(first.Differences) > 0 {
		progress.Sayf(ctx, "running again, to confirm what differs")
		if second, err = c.round(ctx, r, jobs); !all {
			second, _ = second.WithoutNormal()
		}
	}
	if c.Broken = first.Broken; len(c.Broken) == 0 {
		c.Broken = second.Broken
	}
	if err != nil {
		c.Problem = err.Error()
		return c
	}
	c.settle(first, second)
	return c
}

func (c *Compared) settle(first, second compare.Findings) {
	settled := first.Settle(second)
	c.Confirmed, c.SeenOnce, c.Unconfirmed = settled.Confirmed, settled.Once, len(settled.Once)
	for _, d := range c.Confirmed {
		c.Differences = append(c.Differences, d.Difference)
	}
	c.Tried, c.Untried = append(c.Tried, first.Tried...), append(c.Untried, first.Untried...)
	for _, d := range settled.Varying {
		c.Untried = append(c.Untried, d.Title()+" has another value in each run")
	}
	switch {
	case slices.ContainsFunc(c.Differences, func(d result.Difference) bool { return !d.Normal }), len(c.Broken) > 0:
	case len(settled.Failures) > 0:
		c.Problem = fmt.Sprintf("the application failed in only one of two rounds (%s); run the command again",
			settled.Failures[0].Title())
	case len(c.Tried) == 0:
		c.Problem = "nothing was exercised, since no pod of the application ran on both releases"
	}
}

// round makes an upgrade once more if its cluster gave no answer. On a loaded host, a step may meet a
// control plane that the new kubelet is restarting.
func (c *Compared) round(ctx context.Context, r *Runner, jobs []Job) (compare.Findings, error) {
	results := c.runAll(ctx, r, jobs)
	if made := results[0]; c.Upgrade && made.Undecided() && made.Cluster != "" && ctx.Err() == nil {
		progress.Sayf(ctx, "running the upgrade again, after this: %s", made.Reason)
		results = c.runAll(ctx, r, jobs)
	}
	var paths []string
	for _, made := range results {
		if made.Verdict != judge.Fixed {
			return compare.Findings{}, fmt.Errorf("the application could not be watched on %s: %s", made.Target(), made.Reason)
		}
		paths = append(paths, made.Recording)
	}
	if c.Upgrade {
		return compare.Upgrade(jobs[0].Scenario, paths[0])
	}
	return compare.Releases(jobs[0].Scenario, paths[0], paths[1])
}

func (c *Compared) runAll(ctx context.Context, r *Runner, jobs []Job) []result.Result {
	for i := range jobs {
		jobs[i].Repeat = c.rounds
	}
	results := r.RunAll(ctx, jobs, nil)
	c.Runs, c.rounds = append(c.Runs, results...), c.rounds+1
	return results
}
