package compare

import (
	"context"
	"fmt"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Watcher runs a probe, and keeps the results of its runs.
type Watcher struct {
	Runner *run.Runner
	Probe  *scenario.Scenario
	Runs   []result.Result

	rounds int
}

// Watch says how the application behaved on each release or, if the probe upgrades, before that and after.
// With an error, it returns what was seen on the releases before the one that failed.
func (w *Watcher) Watch(ctx context.Context, releases ...release.Release) (all []*behaviour.Behaviour, err error) {
	var jobs []run.Job
	for _, rel := range releases {
		jobs = append(jobs, run.Job{Scenario: w.Probe, Release: rel, Repeat: w.rounds})
	}
	results := w.Runner.RunAll(ctx, jobs, nil)
	w.Runs, w.rounds = append(w.Runs, results...), w.rounds+1
	for _, made := range results {
		if made.Verdict != judge.Fixed {
			return all, fmt.Errorf("the application could not be watched on %s: %s", made.Target(), made.Reason)
		}
		seen, err := behaviour.Read(made.Recording, w.Probe)
		if err != nil {
			return nil, err
		}
		all = append(all, seen...)
	}
	return all, nil
}
