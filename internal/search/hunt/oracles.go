package hunt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Oracles notice damage that no signature names.
type Oracles struct {
	behaviour.Baseline
	// Screen makes a candidate's first run, for which a cluster that has been put back will do.
	Screen func(context.Context, *scenario.Scenario) result.Result
	// Recording is that of a run, and Discard is told of one that has shown nothing.
	Recording func(result.Result) judge.Recording
	Discard   func(result.Result)
	// IsSecret says whether a text must stay out of a saved scenario.
	IsSecret func(string) bool
}

// deviationTries is how many runs a deviation gets to show itself again. Its fault strikes at a set point.
const deviationTries = 2

func (s *search) screen(ctx context.Context, v variant) (*scenario.Scenario, result.Result) {
	if s.Oracles == nil {
		return s.run(ctx, v, 0)
	}
	built, err := v.of(s.Scenario)
	if err != nil {
		return nil, result.Result{Verdict: judge.Error, Reason: err.Error()}
	}
	return built, s.Oracles.Screen(ctx, built)
}

// counts says whether a deviation can be held against the controller. To exit is its right once a fault has taken
// away its node, or the API server and so its lease, and if a request fails while it starts.
func (v variant) counts(d behaviour.Deviation) bool {
	return d.Oracle != behaviour.Crash || !slices.ContainsFunc(v.faults, func(i Injection) bool {
		failsStart := i.After == 0 && (i.Cause == LostReply || i.Cause == RefusedWrite)
		return failsStart || i.kind() != "api" && !scenario.IsPods(strings.TrimPrefix(i.Fault, "kill: "))
	})
}

// deviations returns the first checkpoint of a run that has any that count.
func (s *search) deviations(v variant, run behaviour.Conduct) (*behaviour.Checkpoint, []behaviour.Deviation) {
	for _, c := range run {
		found := slices.DeleteFunc(s.Oracles.At(run, c), func(d behaviour.Deviation) bool { return !v.counts(d) })
		if len(found) > 0 {
			return c, found
		}
	}
	return nil, nil
}

// compare deals with a first run that has no bug by its signatures, if that differs from the clean ones.
func (s *search) compare(
	ctx context.Context, v variant, built *scenario.Scenario, first result.Result,
) (Attempt, bool) {
	unsettled := first.UnmetStep > 0 && built.Steps[first.UnmetStep-1].Settle > 0
	if s.Oracles == nil || first.Verdict != judge.Fixed && !unsettled {
		return Attempt{}, false
	}
	run, err := behaviour.ReadConduct(built, s.Oracles.Recording(first))
	at, found := s.deviations(v, run)
	switch {
	case err != nil:
		return Attempt{Fate: Untested, Why: err.Error()}, true
	case at == nil:
		s.Oracles.Discard(first)
		return Attempt{}, false
	case !at.Faulted:
		why := "before any fault, it differed from the clean runs: " + found[0].Symptom
		return Attempt{Fate: Untested, Why: why}, true
	}
	v.shows = &found[0]
	return s.confirmOnce(v.shows.Symptom, func() Attempt {
		attempt := s.pursue(ctx, v)
		if attempt.Fate == Found {
			return attempt
		}
		if ctx.Err() != nil {
			attempt = Attempt{Fate: Unconfirmed, Why: "the hunt ended first", CutShort: true}
		}
		attempt.Why = v.shows.Symptom + ", but " + attempt.Why
		if attempt.Fate == Unconfirmed {
			attempt.Run = &first
		}
		return attempt
	}), true
}

// pursue writes a deviation as a signature. For a finding, a fresh cluster must give bug with the fault and show the
// same deviation, and another must give fixed after the same steps without it.
func (s *search) pursue(ctx context.Context, v variant) Attempt {
	bug, _ := v.signatures()
	if bug == nil || s.Oracles.IsSecret(fmt.Sprint(bug)) {
		return Attempt{Fate: Unconfirmed, Why: "no signature can show that without a secret in it"}
	}
	var why string
	var control result.Result
	var controlling sync.WaitGroup
	defer controlling.Wait()
	controlling.Go(func() { _, control = s.run(ctx, v.withoutFaults(), 0) })
	for try := 0; try < deviationTries && ctx.Err() == nil; try++ {
		built, made := s.run(ctx, v, try)
		if !made.Verdict.Decided() {
			why = "a run to confirm that gave no answer: " + made.Reason
			continue
		}
		showed, lasting := s.showsAgain(v, built, made)
		switch {
		case showed && lasting == nil && made.Verdict == judge.Fixed:
			return Attempt{Fate: Dismissed, Why: fmt.Sprint("it was put right within ", patience)}
		case !showed || lasting == nil || made.Verdict == judge.Fixed:
			why = "that did not show again on a fresh cluster"
			continue
		}
		if controlling.Wait(); control.Verdict != judge.Fixed {
			why = "the same steps without the fault do not end like the clean runs either"
			break
		}
		s.Oracles.Discard(control)
		return s.enter(&Finding{
			Faults: v.faults, Symptom: v.shows.Symptom, Oracle: v.shows.Oracle, Diff: diff(lasting),
			Scenario: built, Result: made,
		})
	}
	return Attempt{Fate: Unconfirmed, Why: why}
}

// showsAgain says whether a run met its faults, and was like the clean ones until it had the deviation. lasting has
// all of those at its end, if that one is still among them.
func (s *search) showsAgain(
	v variant, built *scenario.Scenario, made result.Result,
) (showed bool, lasting []behaviour.Deviation) {
	recording := s.Oracles.Recording(made)
	run, err := behaviour.ReadConduct(built, recording)
	if scene, sceneErr := ReadScene(recording); err != nil || sceneErr != nil || !scene.Met {
		return false, nil
	}
	same := func(d behaviour.Deviation) bool { return d.Symptom == v.shows.Symptom }
	at, found := s.deviations(v, run)
	if at == nil || at.Step != v.shows.Step || !slices.ContainsFunc(found, same) {
		return false, nil
	}
	if lasting = s.Oracles.At(run, run[len(run)-1]); !slices.ContainsFunc(lasting, same) {
		return true, nil
	}
	return true, lasting
}

func diff(deviations []behaviour.Deviation) []string {
	const most = 10
	lines := []string{"--- with no fault", "+++ with it, at the step " + deviations[0].Step}
	for _, d := range deviations[:min(most, len(deviations))] {
		lines = append(lines, "- "+d.Was, "+ "+d.Is)
	}
	if len(deviations) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(deviations)-most))
	}
	return lines
}
