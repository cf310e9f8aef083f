package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/search/bisect"
)

// bisection gives the pure search real runs, and words its answer.
type bisection struct {
	runner               *run.Runner
	template             run.Job
	releases             []release.Release
	findFix, moveKubelet bool
	repeat               int
	confidence           float64

	runs []run.Result
	// latest has each release's last run, which is the one that settled it.
	latest map[int]run.Result
}

func (b *bisection) job(index, repeat int) run.Job {
	job := b.template
	if job.Repeat = repeat; b.moveKubelet {
		job.Kubelet = &b.releases[index]
	} else {
		job.Release = b.releases[index]
	}
	return job
}

func (b *bisection) test(ctx context.Context, index, repeat int) judge.Verdict {
	result := b.runner.Run(ctx, b.job(index, repeat))
	if b.runs = append(b.runs, result); b.latest[index].Verdict != judge.Bug {
		b.latest[index] = result
	}
	source := ""
	if result.Saved {
		source = " (a saved verdict)"
	}
	progress.Sayf(progress.WithLabel(ctx, result.Label()), "%s%s %s", result.Verdict, source, result.Reason)
	return result.Verdict
}

func (b *bisection) run(ctx context.Context) *report.Report {
	b.latest = map[int]run.Result{}
	aheadCtx, stopAhead := context.WithCancel(ctx)
	var ahead sync.WaitGroup
	config := bisect.Config{FindFix: b.findFix, Test: b.test, Repeat: b.repeat, Confidence: b.confidence, Ahead: func(next []int) {
		ahead.Go(func() {
			for _, index := range next {
				_, _ = b.runner.Shape(progress.WithLabel(aheadCtx, "ahead"), b.job(index, 0)) // its run reports a failure
			}
		})
	}}
	for _, rel := range b.releases {
		config.Minors = append(config.Minors, rel.Version.Minor)
	}
	found, err := bisect.Run(ctx, config)
	stopAhead()
	ahead.Wait()
	answer := &report.Bisect{Scenario: b.template.Scenario.Name, Rate: found.Rate}
	var end *bisect.EndError
	switch {
	case errors.As(err, &end):
		last := &b.runs[len(b.runs)-1]
		last.Expected = end.Want
		answer.Problem = fmt.Sprintf("%s should be %s, but is %s; check --good and --bad, or sweep with `relapse run -k all`", last.Tested(), end.Want, end.Got)
	case err != nil:
		answer.Problem = "interrupted; the same command goes on from the saved verdicts"
	default:
		b.describe(found, answer)
	}
	return &report.Report{Version: report.Version, Results: b.runs, Bisect: answer}
}

func (b *bisection) describe(found *bisect.Result, answer *report.Bisect) {
	answer.Before, answer.After = new(b.latest[found.Before]), new(b.latest[found.After])
	for _, index := range found.Untried {
		answer.Untried = append(answer.Untried, b.latest[index])
	}
	before, after := b.releases[found.Before], b.releases[found.After]
	if before.Version.Suffix+after.Version.Suffix == "" && before.Version != after.Version {
		answer.Compare = fmt.Sprintf("https://github.com/kubernetes/kubernetes/compare/v%s...v%s", before.Version, after.Version)
	}
	if unlisted := release.Between(before.Version, after.Version); unlisted != "" {
		answer.Notes = append(answer.Notes, "upstream releases between the two that are not in the list, and so were not tried: "+unlisted)
	}
	if before.Version.Minor == after.Version.Minor {
		answer.Notes = append(answer.Notes, "the change came in a patch release, so other minors may have had it backported too")
	}
	for _, index := range found.Contrary {
		answer.Notes = append(answer.Notes, fmt.Sprintf("history is not monotonic: the older %s is %s as well, which points to a backport or a relapse",
			b.releases[index], found.Verdicts[index]))
	}
	if b.moveKubelet {
		answer.Notes = append(answer.Notes, fmt.Sprintf("only a worker's kubelet moved, under control plane %s", b.template.Release))
	}
}
