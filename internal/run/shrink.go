package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/hunt"
	"github.com/relapse-project/relapse/internal/search/shrink"
)

// ShrinkOptions is the question of a shrink.
type ShrinkOptions struct {
	// Bad is the release that has the bug, and Good one that does not. By default, the scenario's cases name them.
	Bad, Good string
	Out       string
}

// Shrink writes the smallest scenario that still gives bug into a folder, and keeps the best so far there.
func (r *Runner) Shrink(ctx context.Context, s *scenario.Scenario, options ShrinkOptions) (result.Shrink, error) {
	job := shrinking{runner: r, out: options.Out}
	var err error
	if options.Bad == "" {
		options.Bad, _ = caseRelease(s, judge.Bug)
	}
	if job.bad, err = r.Release(ctx, options.Bad); err != nil {
		return result.Shrink{}, err
	}
	if known, found := caseRelease(s, judge.Fixed); options.Good != "" || found {
		if options.Good == "" {
			options.Good = known
		}
		good, err := r.Release(ctx, options.Good)
		if err != nil {
			return result.Shrink{}, err
		}
		if !good.Same(job.bad) {
			job.good = &good
		}
	}
	if s, err = load.Standalone(s, redact.SecretVars(s)...); err != nil {
		return result.Shrink{}, err
	}
	return job.run(ctx, s)
}

// caseRelease is that of the first case with the same variables that expects a verdict.
func caseRelease(s *scenario.Scenario, want judge.Verdict) (string, bool) {
	at := slices.IndexFunc(s.Cases, func(c scenario.Case) bool {
		return c.Expect == string(want) && maps.Equal(c.Vars, s.Case.Vars) && !s.Overridden(c)
	})
	if at < 0 {
		return "", false
	}
	return s.Cases[at].Kubernetes, true
}

// shrinking gives the pure search real runs.
type shrinking struct {
	runner *Runner
	bad    release.Release
	good   *release.Release
	out    string
	// saved is the scenario that out holds, if it has one.
	saved *scenario.Scenario
	runs  atomic.Int64
	ahead *lookAhead
}

func (j *shrinking) run(ctx context.Context, s *scenario.Scenario) (result.Shrink, error) {
	answer := result.Shrink{Out: j.out, Before: sizeOf(s)}
	j.ahead = j.runner.newLookAhead(progress.Hushed(ctx))
	defer j.ahead.stop()
	var saveErr error
	config := shrink.Config{Original: s, Bad: j.on(j.bad, nil), Width: 4, Improved: func(best *scenario.Scenario) {
		saveErr, answer.After, answer.Needs = j.save(best), sizeOf(best), needs(best)
		progress.Sayf(ctx, "the best after %d runs has steps: %d, objects: %d, lines: %d", j.runs.Load(), answer.After.Steps, answer.After.Objects, answer.After.Lines)
	}}
	hasFaults := slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Fault != nil })
	if j.good != nil {
		config.Good, answer.Good = j.on(*j.good, nil), j.good.String()
	} else if hasFaults && len(s.Bug) == 0 {
		config.Good = j.on(j.bad, hunt.WithoutFaults)
	}
	progress.Sayf(ctx, "running the whole scenario, to see how often it gives bug")
	found, err := shrink.Run(ctx, config)
	answer.Runs, answer.Tries, answer.Complete = int(j.runs.Load()), found.Tries, err == nil
	if ctx.Err() != nil && answer.After.Steps > 0 {
		err = nil
	}
	return answer, errors.Join(err, saveErr)
}

// on runs scenarios on a release, after a change if one is given. Those that can, share a cluster.
func (j *shrinking) on(rel release.Release, change func(*scenario.Scenario) (*scenario.Scenario, error)) shrink.Test {
	return func(ctx context.Context, scenarios []*scenario.Scenario) []result.Result {
		var jobs []Job
		for _, s := range scenarios {
			if change != nil {
				if changed, err := change(s); err == nil { // otherwise it keeps its bug, and is refused
					s = changed
				}
			}
			if shared, err := load.Edit(s, func(files *load.Files) { files.Set("isolation", "namespace") }); err == nil && len(s.Manifests()) < 10 {
				s = shared
			}
			jobs = append(jobs, j.ahead.repeating(Job{Scenario: s, Release: rel, Repeat: int(j.runs.Add(1)) - 1}))
		}
		return j.runner.RunAll(progress.Hushed(ctx), jobs, nil)
	}
}

// save replaces the folder, so that it never holds half a scenario.
func (j *shrinking) save(s *scenario.Scenario) error {
	var cases []string
	if j.bad.Origin == "" {
		cases = append(cases, fmt.Sprintf("- {kubernetes: %s, expect: bug}", j.bad.Version))
	}
	if j.good != nil && j.good.Origin == "" {
		cases = append(cases, fmt.Sprintf("- {kubernetes: %s, expect: fixed}", j.good.Version))
	}
	s, err := load.Edit(s, func(files *load.Files) {
		if len(cases) > 0 {
			scenario.SetChild(files.Scenario, "cases", load.Parse(strings.Join(cases, "\n")))
		}
	})
	if err != nil {
		return err
	}
	old := j.saved
	j.saved = s
	return replaceScenario(old, s, j.out)
}

// needs names the variables that a standalone scenario has kept out of its files.
func needs(s *scenario.Scenario) []string { return slices.Sorted(maps.Keys(s.Overrides())) }

// replaceScenario takes away only the files of the old scenario, which may be nil.
func replaceScenario(old, s *scenario.Scenario, dir string) error {
	var stale []string
	if old != nil {
		stale = slices.DeleteFunc(load.FileNames(old), func(name string) bool { return slices.Contains(load.FileNames(s), name) })
	}
	err := load.Save(s, dir)
	for _, name := range stale {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
			_ = os.Remove(filepath.Join(dir, parent)) // only if it is empty
		}
	}
	return err
}

func sizeOf(s *scenario.Scenario) result.Size {
	size := result.Size{Steps: len(s.AllSteps()), Objects: len(s.Manifests())}
	for _, m := range s.Manifests() {
		text, _ := load.Marshal(m.Body.Node()) // checked on loading
		size.Lines += strings.Count(string(text), "\n")
	}
	return size
}
