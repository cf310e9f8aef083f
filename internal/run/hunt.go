package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/search/hunt"
)

// HuntOptions is the question of a hunt.
type HuntOptions struct {
	Release string
	Seed    uint64
	Budget  time.Duration
	Out     string
	// Kinds, if set, leaves the other faults out.
	Kinds []string
	// Shard counts from 1 to Shards.
	Shard, Shards int
	// First ends the search at a finding, and leaves the rest of the budget to shrink it.
	First bool
}

// HuntFile is in a hunt's folder, and lets the same command go on where the last one ended.
const HuntFile = "hunt.json"

// huntState is the content of HuntFile.
type huntState struct {
	Version int `json:"version"`
	// Question covers the scenario, its images, the release and the options that shape the plan.
	Question string           `json:"question"`
	Plan     []hunt.Candidate `json:"plan"`
	Attempts []hunt.Attempt   `json:"attempts"`
	Findings []result.Finding `json:"findings"`
}

const huntVersion = 1

// hunting gives the pure search real runs, and saves its state.
type hunting struct {
	HuntOptions
	huntState
	runner   *Runner
	scenario *scenario.Scenario
	release  release.Release
	ahead    *lookAhead

	mu   sync.Mutex
	runs int
	// shown has the clean run, and the one that confirmed each finding.
	shown   []result.Result
	saveErr error
}

// Hunt adds faults to a scenario that gives fixed. It returns the runs that a report should show.
func (r *Runner) Hunt(ctx context.Context, s *scenario.Scenario, options HuntOptions) (*result.Hunt, []result.Result, error) {
	h := &hunting{HuntOptions: options, runner: r, shown: []result.Result{}}
	var err error
	if options.Release == "" {
		options.Release, _ = caseRelease(s, judge.Fixed)
	}
	if h.release, err = r.Release(ctx, options.Release); err != nil {
		return nil, nil, err
	}
	if h.scenario, err = s.Standalone(); err != nil {
		return nil, nil, err
	}
	answer := &result.Hunt{Scenario: s.Name, Kubernetes: h.release.String(), Seed: options.Seed}
	if err := h.resume(ctx); failure.Is[*failure.Input](err) {
		return nil, nil, err
	} else if err != nil {
		answer.Problem = err.Error()
	} else if err := h.search(ctx); err != nil {
		answer.Problem = err.Error()
	}
	h.describe(answer)
	return answer, h.shown, h.saveErr
}

// resume reads the state of an earlier command, if that asked the same.
func (h *hunting) resume(ctx context.Context) error {
	plan, err := h.runner.Prepare(ctx, Job{Scenario: h.scenario, Release: h.release})
	if err != nil {
		return err
	}
	defer plan.Close()
	question := cache.Key(h.scenario.Hash, plan.Key(), fmt.Sprint(h.Seed, h.Kinds, h.Shard, h.Shards))
	path := filepath.Join(h.Out, HuntFile)
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.huntState = huntState{Version: huntVersion, Question: question}
		return nil
	case err != nil || json.Unmarshal(content, &h.huntState) != nil || h.Version != huntVersion:
		return failure.Inputf("%s is not a hunt that this relapse can go on with; name another folder with --out", path)
	case h.Question != question:
		return failure.Inputf("%s is of a hunt with another scenario, image, release, seed or shard; name another folder with --out", path)
	}
	progress.Sayf(ctx, "going on from %s, where %d of %d candidates have been tried", path, len(h.Attempts), len(h.Plan))
	return nil
}

func (h *hunting) save() {
	content, err := json.MarshalIndent(h.huntState, "", " ")
	if err == nil {
		err = cache.WriteFile(filepath.Join(h.Out, HuntFile), content)
	}
	if err != nil {
		h.saveErr = fmt.Errorf("saving the hunt: %w", err)
	}
}

func (h *hunting) test(ctx context.Context, s *scenario.Scenario, _ int) result.Result {
	h.mu.Lock()
	job := Job{Scenario: s, Release: h.release, Repeat: h.runs}
	h.runs++
	h.mu.Unlock()
	made := h.runner.Run(progress.Hushed(ctx), h.ahead.repeating(job))
	if made.Verdict == judge.Fixed && !s.Cluster.RecordWrites {
		_ = os.RemoveAll(made.Dir) // an hour of those would take gigabytes, and tell nothing
		_ = os.Remove(made.Recording)
	}
	return made
}

func (h *hunting) makePlan(ctx context.Context) error {
	defer progress.Busyf(ctx, "running the scenario with no fault, to see who acts and when")()
	recording, err := hunt.Recording(h.scenario)
	if err != nil {
		return err
	}
	clean := h.test(ctx, recording, 0)
	if h.shown = append(h.shown, clean); clean.Verdict != judge.Fixed {
		return fmt.Errorf("with no fault, the scenario gives %s on %s, and a hunt starts from fixed", clean.Verdict, h.release)
	}
	activity, err := hunt.Observe(h.scenario, judge.File(clean.Recording))
	if err != nil {
		return err
	}
	if h.Plan = hunt.Shard(hunt.Plan(h.scenario, activity, h.Seed, h.Kinds), h.Shard, h.Shards); len(h.Plan) == 0 {
		return errors.New("the clean run gives no fault to try; leave out --faults or --shard")
	}
	h.save()
	return nil
}

func (h *hunting) search(parent context.Context) error {
	budget, cancel := context.WithTimeout(parent, h.Budget)
	defer cancel()
	h.ahead = h.runner.newLookAhead(progress.Hushed(budget))
	defer h.ahead.stop()
	if len(h.Plan) == 0 {
		if err := h.makePlan(budget); budget.Err() != nil {
			return errors.New("the hunt ended during its first run, which has no fault; give it a larger --budget")
		} else if err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(budget)
	defer stop()
	tried, known := map[string]bool{}, []string{}
	for _, attempt := range h.Attempts {
		tried[attempt.Candidate.String()] = true
	}
	for _, finding := range h.Findings {
		known = append(known, finding.Symptom)
	}
	if h.First && len(known) > 0 {
		stop()
	}
	hunt.Run(ctx, hunt.Config{
		Scenario: h.scenario, Test: h.test, Width: min(h.runner.Parallel, 3),
		Plan: slices.DeleteFunc(slices.Clone(h.Plan), func(c hunt.Candidate) bool { return tried[c.String()] }),
		Tried: func(attempt hunt.Attempt) {
			h.Attempts = append(h.Attempts, attempt)
			h.save()
			deadline, _ := budget.Deadline()
			progress.Sayf(ctx, "%d of %d, %s left: %s: %s", len(h.Attempts), len(h.Plan), time.Until(deadline).Round(time.Second), attempt.Candidate, attempt.Fate)
		},
		Found: func(finding *hunt.Finding) {
			if h.enter(finding); h.First {
				stop()
			}
		},
	}, known...)
	h.shrinkFindings(budget)
	if len(h.Findings) == 0 && !slices.ContainsFunc(h.Attempts, func(a hunt.Attempt) bool { return a.Fate == hunt.Survived || a.Fate == hunt.Dismissed }) {
		return errors.New("no candidate got an answer; give it a larger --budget, and see why in its list of attempts")
	}
	return nil
}

func (h *hunting) enter(found *hunt.Finding) {
	folder := filepath.Join(h.Out, fmt.Sprint("finding-", len(h.Findings)+1))
	s, err := found.Scenario.Edit(func(files *scenario.Files) {
		files.Set("summary", "Breaks with "+found.Faults.String())
		files.Set("fidelity", "induced")
	})
	if err == nil {
		err = (&shrinking{bad: h.release, out: folder}).save(s)
	}
	h.saveErr = errors.Join(h.saveErr, err)
	h.shown = append(h.shown, found.Result)
	h.Findings = append(h.Findings, result.Finding{
		Folder: folder, Faults: found.Faults.Strings(), Verdict: found.Result.Verdict, Symptom: found.Symptom, Evidence: found.Result.Evidence,
	})
	h.save()
}

// shrinkFindings spends what is left of the budget. Each finding has only the faults that it needs already.
func (h *hunting) shrinkFindings(ctx context.Context) {
	for i, finding := range h.Findings {
		if finding.Shrunk || ctx.Err() != nil {
			continue
		}
		progress.Sayf(ctx, "shrinking %s", finding.Folder)
		job := &shrinking{runner: h.runner, bad: h.release, out: finding.Folder}
		s, err := scenario.LoadPath(finding.Folder)
		if err == nil {
			s, err = s.Standalone()
		}
		var shrunk result.Shrink
		if err == nil {
			shrunk, err = job.run(ctx, s)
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
		answer.Attempts = append(answer.Attempts, result.Attempt{Faults: attempt.Candidate.String(), Fate: string(attempt.Fate), Why: attempt.Why})
		at := slices.IndexFunc(answer.Findings, func(f result.Finding) bool { return f.Symptom == attempt.Symptom })
		if at >= 0 && attempt.Fate == hunt.Merged {
			answer.Findings[at].Also = append(answer.Findings[at].Also, attempt.Candidate.String())
		}
	}
}
