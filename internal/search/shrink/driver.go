package shrink

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Options is the question of a shrink.
type Options struct {
	// Bad is the release that has the bug, and Good one that does not. By default, the scenario's cases name them.
	Bad, Good string
	Out       string
}

// Scenario writes the smallest scenario that still gives bug into a folder, and keeps the best so far there.
func Scenario(ctx context.Context, r *run.Runner, s *scenario.Scenario, options Options) (result.Shrink, error) {
	job := shrinking{runner: r, out: options.Out}
	var err error
	bad, _ := run.CaseRelease(s, judge.Bug)
	if job.bad, err = r.Release(ctx, cmp.Or(options.Bad, bad)); err != nil {
		return result.Shrink{}, err
	}
	if known, found := run.CaseRelease(s, judge.Fixed); options.Good != "" || found {
		good, err := r.Release(ctx, cmp.Or(options.Good, known))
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
	return job.search(ctx, s)
}

// Save writes a scenario that gives bug on a release into a folder, with that as its case.
func Save(s *scenario.Scenario, bad release.Release, dir string) error {
	return (&shrinking{bad: bad, out: dir}).save(s)
}

// Saved shrinks a scenario that was loaded from dir, in its place. secret is as for load.Standalone.
func Saved(
	ctx context.Context, r *run.Runner, s *scenario.Scenario, bad release.Release, dir string, secret []string,
) (result.Shrink, error) {
	job, answer := shrinking{runner: r, bad: bad, out: dir, saved: s}, result.Shrink{}
	alone, err := load.Standalone(s, secret...)
	if err == nil {
		answer, err = job.search(ctx, alone)
	}
	answer.Needs = Needs(job.saved)
	return answer, err
}

// shrinking gives the pure search real runs.
type shrinking struct {
	runner *run.Runner
	bad    release.Release
	good   *release.Release
	out    string
	// saved is the scenario that out holds, if it has one.
	saved *scenario.Scenario
	runs  atomic.Int64
	ahead *run.LookAhead
}

func (j *shrinking) search(ctx context.Context, s *scenario.Scenario) (result.Shrink, error) {
	answer := result.Shrink{Out: j.out, Before: sizeOf(s)}
	j.ahead = j.runner.NewLookAhead(progress.Hushed(ctx))
	defer j.ahead.Stop()
	var saveErr error
	config := Config{Original: s, Bad: j.on(j.bad, nil), Width: 4, Improved: func(best *scenario.Scenario) {
		saveErr, answer.After, answer.Needs = j.save(best), sizeOf(best), Needs(best)
		progress.Sayf(ctx, "the best after %d runs has steps: %d, objects: %d, lines: %d",
			j.runs.Load(), answer.After.Steps, answer.After.Objects, answer.After.Lines)
	}}
	hasFaults := slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Fault != nil })
	if j.good != nil {
		config.Good, answer.Good = j.on(*j.good, nil), j.good.String()
	} else if hasFaults && len(s.Bug) == 0 {
		config.Good = j.on(j.bad, withoutFaults)
	}
	progress.Sayf(ctx, "running the whole scenario, to see how often it gives bug")
	found, err := Run(ctx, config)
	answer.Runs, answer.Tries, answer.Complete = int(j.runs.Load()), found.Tries, err == nil
	if ctx.Err() != nil && answer.After.Steps > 0 {
		err = nil
	}
	return answer, errors.Join(err, saveErr)
}

// on runs scenarios on a release, after a change if one is given. Those that can, share a cluster.
func (j *shrinking) on(rel release.Release, change func(*scenario.Scenario) (*scenario.Scenario, error)) Test {
	return func(ctx context.Context, scenarios []*scenario.Scenario) []result.Result {
		var jobs []run.Job
		for _, s := range scenarios {
			if change != nil {
				if changed, err := change(s); err == nil { // otherwise it keeps its bug, and is refused
					s = changed
				}
			}
			shared, err := load.Edit(s, func(files *load.Files) { files.Set("isolation", "namespace") })
			if err == nil && len(s.Manifests()) < 10 {
				s = shared
			}
			jobs = append(jobs, j.ahead.Repeating(run.Job{Scenario: s, Release: rel, Repeat: int(j.runs.Add(1)) - 1}))
		}
		return j.runner.RunAll(progress.Hushed(ctx), jobs, nil)
	}
}

// save replaces the folder, so that it never holds half a scenario.
func (j *shrinking) save(s *scenario.Scenario) error {
	var cases []scenario.Case
	if j.bad.Origin == "" {
		cases = append(cases, scenario.Case{Kubernetes: j.bad.Version.String(), Expect: string(judge.Bug)})
	}
	if j.good != nil && j.good.Origin == "" {
		cases = append(cases, scenario.Case{Kubernetes: j.good.Version.String(), Expect: string(judge.Fixed)})
	}
	s, err := load.Edit(s, func(files *load.Files) {
		if len(cases) > 0 {
			scenario.SetChild(files.Scenario, "cases", scenario.Encode(cases))
		}
	})
	if err != nil {
		return err
	}
	old := j.saved
	j.saved = s
	return replaceScenario(old, s, j.out)
}

// Needs names the variables that a standalone scenario has kept out of its files.
func Needs(s *scenario.Scenario) []string { return slices.Sorted(maps.Keys(s.Overrides())) }

// replaceScenario takes away only the files of the old scenario, which may be nil.
func replaceScenario(old, s *scenario.Scenario, dir string) error {
	var stale []string
	if old != nil {
		stale = slices.DeleteFunc(load.FileNames(old), sets.New(load.FileNames(s)...).Has)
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
