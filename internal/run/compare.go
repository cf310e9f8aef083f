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
}

// Compare runs a probe on two releases or, if it upgrades, on the second. What differs must do so in
// a second round too. all keeps the differences that are normal.
func (r *Runner) Compare(ctx context.Context, probe *scenario.Scenario, from, to release.Release, all bool) *Compared {
	c := &Compared{Comparison: result.Comparison{
		From: from.String(), To: to.String(), Upgrade: probe.Cluster.UpgradeFrom != "", Differences: []result.Difference{},
	}}
	jobs := []Job{{Scenario: probe, Release: from}, {Scenario: probe, Release: to}}
	if c.Upgrade {
		jobs = jobs[1:]
	}
	first, err := c.round(ctx, r, jobs, 0)
	c.Broken = first.Broken
	count := len(first.Differences)
	first.Differences = slices.DeleteFunc(first.Differences, func(d compare.Difference) bool { return d.Normal && !all })
	c.Normal = count - len(first.Differences)
	var second compare.Findings
	if err == nil && len(first.Differences) > 0 {
		progress.Sayf(ctx, "running again, to confirm what differs")
		second, err = c.round(ctx, r, jobs, 1)
	}
	if err != nil {
		c.Problem = err.Error()
		return c
	}
	c.Confirmed = first.Confirmed(second)
	c.Unconfirmed = len(first.Differences) - len(c.Confirmed)
	for _, d := range c.Confirmed {
		c.Differences = append(c.Differences, d.Difference)
	}
	return c
}

func (c *Compared) round(ctx context.Context, r *Runner, jobs []Job, repeat int) (compare.Findings, error) {
	for i := range jobs {
		jobs[i].Repeat = repeat
	}
	results := r.RunAll(ctx, jobs, nil)
	c.Runs = append(c.Runs, results...)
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
