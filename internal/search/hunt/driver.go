package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/shrink"
)

// Options is the question of a hunt.
type Options struct {
	Release string
	Seed    uint64
	Budget  time.Duration
	Out     string
	// Kinds, if set, leaves the other faults out.
	Kinds []string
	// Targets, if set, names the controllers under test.
	Targets []string
	// Shard counts from 1 to Shards.
	Shard, Shards int
	// First ends the search at a finding, and leaves the rest of the budget to shrink it.
	First bool
}

// Check refuses options that no hunt can have. It needs no engine.
func (o Options) Check() error {
	for _, kind := range o.Kinds {
		if !slices.Contains(Kinds, kind) {
			return fmt.Errorf("a hunt has no fault %q%s", kind, scenario.Suggest(kind, Kinds))
		}
	}
	for _, target := range o.Targets {
		if ref := scenario.ParseRef(target); ref.Name == "" || !ref.BuiltIn() {
			return fmt.Errorf("--target %s is not a workload; write it like deployment/operator", target)
		}
	}
	if o.Budget <= 0 {
		return errors.New("--budget must be above 0, like 10m")
	}
	return nil
}

// Resumes says whether Out has an earlier hunt to go on with.
func (o Options) Resumes() bool {
	_, err := os.Stat(filepath.Join(o.Out, File))
	return err == nil
}

// hunting gives the pure search real runs, and saves its state.
type hunting struct {
	Options
	state
	runner   *run.Runner
	scenario *scenario.Scenario
	release  release.Release
	ahead    *run.LookAhead
	// application is set if relapse wrote the scenario, which then has no signature that could fail.
	application bool
	// oracles and lanes are set once there is a controller to watch.
	oracles *Oracles
	lanes   chan *run.Lane

	mu   sync.Mutex
	runs int
	// shown has the clean run, the one that confirmed each finding, and those that were not confirmed.
	shown   []result.Result
	saveErr error
}

// Scenario adds faults to a scenario that gives fixed. It returns the runs that a report should show.
func Scenario(
	ctx context.Context, r *run.Runner, s *scenario.Scenario, options Options,
) (*result.Hunt, []result.Result, error) {
	h := &hunting{Options: options, runner: r, application: s.Generated, shown: []result.Result{}}
	var err error
	known, _ := run.CaseRelease(s, judge.Fixed)
	if h.release, err = r.Release(ctx, cmp.Or(options.Release, known)); err != nil {
		return nil, nil, err
	}
	keptOut := redact.SecretVars(s)
	if s.HasCommand() {
		keptOut = shrink.Needs(s) // a command takes its variables from the command line alone
	}
	if h.scenario, err = load.Standalone(s, keptOut...); err != nil {
		return nil, nil, err
	}
	h.scenario.Generated = s.Generated
	answer := &result.Hunt{Scenario: s.Name, Kubernetes: h.release.String(), Seed: options.Seed}
	if err = h.resume(ctx); err == nil {
		err = h.search(ctx)
	}
	if failure.Is[*failure.Input](err) {
		return nil, nil, err
	} else if err != nil {
		answer.Problem = err.Error()
	}
	h.describe(answer)
	return answer, h.shown, h.saveErr
}

func (h *hunting) test(ctx context.Context, s *scenario.Scenario, _ int) result.Result {
	made := h.run(ctx, s, true)
	if made.Verdict == judge.Fixed && h.oracles == nil {
		discard(made)
	}
	return made
}

func (h *hunting) search(parent context.Context) error {
	budget, cancel := context.WithTimeout(parent, h.Budget)
	defer cancel()
	h.ahead = h.runner.NewLookAhead(progress.Hushed(budget))
	defer h.ahead.Stop()
	defer h.closeLanes(parent)
	// What the clean runs showed may hold secrets, and so is learned again.
	done := len(Remaining(h.Plan, h.Attempts)) == 0 || h.First && len(h.Findings) > 0
	if h.Ready == nil || len(h.Compared) > 0 && !done {
		if err := h.makePlan(budget); budget.Err() != nil {
			return errors.New("the hunt ended during its first runs, which have no fault; give it a larger --budget")
		} else if err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(budget)
	defer stop()
	var known []string
	for _, finding := range h.Findings {
		known = append(known, finding.Symptom)
	}
	if h.First && len(known) > 0 {
		stop()
	}
	Run(ctx, Config{
		Scenario: h.scenario, Test: h.test, Oracles: h.oracles, Width: h.width(),
		Plan: Remaining(h.Plan, h.Attempts), Ready: h.Ready,
		Tried: func(attempt Attempt) {
			if h.Attempts = Enter(h.Attempts, attempt); attempt.Run != nil {
				h.shown = append(h.shown, *attempt.Run)
			}
			h.save()
			deadline, _ := budget.Deadline()
			progress.Sayf(ctx, "%d of %d, %s left: %s: %s",
				len(h.Attempts), len(h.Plan), time.Until(deadline).Round(time.Second), attempt.Candidate, attempt.Fate)
		},
		Found: func(finding *Finding) {
			if h.enter(ctx, finding); h.First {
				stop()
			}
		},
	}, known...)
	h.closeLanes(parent)
	h.shrinkFindings(budget)
	return nil
}

func (h *hunting) enter(ctx context.Context, found *Finding) {
	folder := filepath.Join(h.Out, fmt.Sprint("finding-", len(h.Findings)+1))
	s, err := load.Edit(found.Scenario, func(files *load.Files) {
		files.Set("summary", "Breaks with "+found.Faults.String())
		files.Set("fidelity", "induced")
	})
	if err == nil {
		err = shrink.Save(s, h.release, folder)
	}
	h.saveErr = errors.Join(h.saveErr, err)
	h.shown = append(h.shown, found.Result)
	scene, _ := ReadScene(judge.File(found.Result.Recording)) // the finding stands without it
	hidden := func(lines []string) (texts []string) {
		hide := redact.FromContext(ctx).Stream()
		for _, line := range lines {
			texts = append(texts, fmt.Sprintf("%.300s", hide(line)))
		}
		return texts
	}
	h.Findings = append(h.Findings, result.Finding{
		Folder: folder, Needs: shrink.Needs(found.Scenario), Faults: found.Faults.Strings(),
		Verdict: found.Result.Verdict, Symptom: found.Symptom, Evidence: found.Result.Evidence,
		Command: found.Result.Command, Oracle: string(found.Oracle),
		Struck: hidden(scene.Struck), Diff: hidden(found.Diff), Log: hidden(scene.Log),
	})
	h.save()
}

// shrinkFindings spends what is left of the budget. Each finding has only the faults that it needs already.
func (h *hunting) shrinkFindings(ctx context.Context) {
	for i, finding := range h.Findings {
		// A command that fails without a step would only show that it needs the step.
		// An oracle's finding ends where it shows, and its signature would also hold with the controller taken out.
		if finding.Shrunk || finding.Command != "" || finding.Oracle != string(behaviour.Signature) ||
			ctx.Err() != nil {
			continue
		}
		progress.Sayf(ctx, "shrinking %s", finding.Folder)
		vars := maps.Clone(h.scenario.Overrides())
		maps.DeleteFunc(vars, func(name, _ string) bool { return !slices.Contains(finding.Needs, name) })
		s, err := load.Path(finding.Folder, vars)
		var shrunk result.Shrink
		if err == nil {
			shrunk, err = shrink.Saved(ctx, h.runner, s, h.release, finding.Folder, finding.Needs)
			h.Findings[i].Needs = shrunk.Needs
		}
		if err != nil && ctx.Err() == nil {
			progress.Sayf(ctx, "%s stays as it is: %v", finding.Folder, err)
		}
		h.runs, h.Findings[i].Shrunk = h.runs+shrunk.Runs, shrunk.Complete
		h.save()
	}
}

func (h *hunting) describe(answer *result.Hunt) {
	answer.Runs, answer.Planned = h.runs, len(h.Plan)
	answer.Findings, answer.Attempts = append([]result.Finding{}, h.Findings...), []result.Attempt{}
	for _, attempt := range h.Attempts {
		faults := attempt.Candidate.String()
		answer.Attempts = append(answer.Attempts,
			result.Attempt{Faults: faults, Fate: string(attempt.Fate), Why: attempt.Why})
		at := slices.IndexFunc(answer.Findings, func(f result.Finding) bool { return f.Symptom == attempt.Symptom })
		if at >= 0 && attempt.Fate == Merged {
			answer.Findings[at].Also = append(answer.Findings[at].Also, faults)
		} else if attempt.Fate == Unconfirmed {
			answer.Unconfirmed = append(answer.Unconfirmed, faults+": "+attempt.Why)
		}
	}
	answer.Tried, answer.Untried = Coverage(h.Plan, h.Attempts)
	answer.Open = len(Remaining(h.Plan, h.Attempts)) > 0
	switch {
	case answer.Problem != "" || len(answer.Findings) > 0:
	case len(answer.Unconfirmed) > 0:
		answer.Problem = "a run broke, and the hunt could not confirm it as a finding"
	case len(answer.Tried) == 0:
		answer.Problem = "no candidate got an answer; give it a larger --budget, and see why in its list of attempts"
	}
	answer.Tried, answer.Untried = append(answer.Tried, h.Compared...), append(answer.Untried, h.Uncompared...)
}
