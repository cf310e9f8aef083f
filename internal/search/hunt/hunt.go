// Package hunt searches for faults that break a scenario which gives fixed. Run is the search itself: it gets a
// function that runs a scenario, and starts nothing. Scenario drives it with real runs.
package hunt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Config is a question.
type Config struct {
	// Scenario has one case.
	Scenario *scenario.Scenario
	Plan     []Candidate
	// Ready is that of the clean run.
	Ready Readiness
	// Test runs a scenario. try tells the runs of one scenario apart.
	Test func(ctx context.Context, s *scenario.Scenario, try int) result.Result
	// Oracles, if set, also compare each run with clean ones.
	Oracles *Oracles
	// Width is how many candidates are tried side by side.
	Width int
	// Tried is told of each candidate that is done with, and Found of each finding. Both are optional, and are called
	// one at a time.
	Tried func(Attempt)
	Found func(*Finding)
}

// Fate is what became of a candidate.
type Fate string

// The fates.
const (
	Survived Fate = "survived"
	// Untested says that its run gave no answer, or that nothing met its fault.
	Untested Fate = "no answer"
	// Dismissed says that it held up a run or made it differ, that no run gave bug, and that things recovered.
	Dismissed Fate = "dismissed"
	// Unconfirmed says that a run gave bug or differed, and that it is not known to be lasting damage from the fault.
	Unconfirmed Fate = "not confirmed"
	Merged      Fate = "same as a finding"
	Found       Fate = "finding"
)

// Attempt is a candidate with its fate.
type Attempt struct {
	Candidate Candidate `json:"candidate"`
	Fate      Fate      `json:"fate"`
	Why       string    `json:"why,omitempty"`
	// Symptom is set for a finding, and for one that was merged into it.
	Symptom string `json:"symptom,omitempty"`
	// CutShort is set if the hunt ended while it was being confirmed.
	CutShort bool `json:"cutShort,omitempty"`
	// Inherited is set if another build of relapse made it, which may have had other images.
	Inherited bool `json:"inherited,omitempty"`
	// Run is the first run of one that is Unconfirmed.
	Run *result.Result `json:"-"`
}

// Finding is faults that break the scenario for good.
type Finding struct {
	Faults  Candidate
	Symptom string
	Oracle  behaviour.Oracle
	// Diff says how it differs from clean runs, if that is how it was noticed.
	Diff []string
	// Scenario has the faults in it, and gave Result.
	Scenario *scenario.Scenario
	Result   result.Result
}

// confirmTries is how many runs a finding gets to show itself again.
const confirmTries = 3

type search struct {
	Config
	mu       sync.Mutex
	symptoms map[string]*lead
}

// lead is a symptom that some candidate has shown. Its lock is held while one is confirmed for it.
type lead struct {
	sync.Mutex
	found bool
}

// Run tries the plan's candidates in order, until ctx ends. known lists the symptoms that an earlier hunt has found.
func Run(ctx context.Context, config Config, known ...string) {
	s := &search{Config: config, symptoms: map[string]*lead{}}
	for _, symptom := range known {
		s.symptoms[symptom] = &lead{found: true}
	}
	var group errgroup.Group
	group.SetLimit(max(1, config.Width))
	for _, candidate := range config.Plan {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			attempt := s.attempt(ctx, variant{faults: candidate, ready: s.Ready})
			attempt.Candidate = candidate
			// One that was cut short is tried again by the next hunt, but a bug that it gave is not forgotten.
			if (ctx.Err() == nil || attempt.Fate == Found || attempt.Fate == Unconfirmed) && s.Tried != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.Tried(attempt)
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
}

func (s *search) run(ctx context.Context, v variant, try int) (*scenario.Scenario, result.Result) {
	built, err := v.of(s.Scenario)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, result.Result{Verdict: judge.Error, Reason: err.Error()}
	}
	return built, s.Test(ctx, built, try)
}

func (s *search) attempt(ctx context.Context, v variant) Attempt {
	built, first := s.screen(ctx, v)
	if attempt, deviates := s.compare(ctx, v, built, first); deviates {
		return attempt
	}
	symptom := first.Symptom()
	switch wait := v.writtenStep(s.Scenario, first.UnmetStep); {
	case first.Verdict == judge.Fixed:
		return Attempt{Fate: Survived}
	case first.Verdict == judge.Bug:
	case wait > 0 && s.Scenario.Steps[wait-1].Wait != nil:
		v.wait, symptom = wait, fmt.Sprintf("the wait of step %d does not hold", wait)
	case first.Verdict == judge.Inconclusive && !first.IdleFault && !first.InDoubt && first.UnmetStep == 0 &&
		len(s.Scenario.Bug) > 0:
		v.fixedOnly, symptom = true, "neither signature holds"
	default:
		return Attempt{Fate: Untested, Why: first.Reason}
	}
	v.confirming = true
	return s.confirmOnce(symptom, func() Attempt {
		c := confirmation{verdicts: []judge.Verdict{first.Verdict}}
		finding := s.confirm(ctx, v, &c)
		switch gaveBug := slices.Contains(c.verdicts, judge.Bug); {
		case finding != nil:
			finding.Symptom, finding.Oracle = symptom, behaviour.Signature
			return s.enter(finding)
		case gaveBug && ctx.Err() != nil:
			return Attempt{Fate: Unconfirmed, Why: "the hunt ended first", CutShort: true, Run: &first}
		case gaveBug:
			return Attempt{Fate: Unconfirmed, Why: c.why, Run: &first}
		case slices.Contains(c.verdicts, judge.Fixed):
			return Attempt{Fate: Dismissed, Why: c.why}
		}
		return Attempt{Fate: Untested, Why: c.why}
	})
}

// confirmOnce lets one candidate at a time be confirmed for a symptom, and merges those that come after its finding.
func (s *search) confirmOnce(symptom string, confirm func() Attempt) Attempt {
	s.mu.Lock()
	own := cmp.Or(s.symptoms[symptom], &lead{})
	s.symptoms[symptom] = own
	s.mu.Unlock()
	own.Lock()
	defer own.Unlock()
	if own.found {
		return Attempt{Fate: Merged, Symptom: symptom}
	}
	attempt := confirm()
	own.found = attempt.Fate == Found
	return attempt
}

func (s *search) enter(finding *Finding) Attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Found != nil {
		s.Found(finding)
	}
	return Attempt{Fate: Found, Symptom: finding.Symptom}
}

// confirmation is the runs that follow one that went wrong.
type confirmation struct {
	// verdicts has those of the runs with the faults.
	verdicts []judge.Verdict
	// why says why there is no finding.
	why string
}

// confirm returns a finding with as few of the faults as will do, or nil.
func (s *search) confirm(ctx context.Context, v variant, c *confirmation) *Finding {
	finding := s.reproduce(ctx, v, c)
	if finding == nil {
		return nil
	}
	// A scenario that is flaky by itself must not have its misses blamed on a fault.
	for try := range confirmTries - 1 {
		if _, made := s.run(ctx, v.withoutFaults(), try); made.Verdict != judge.Fixed {
			c.why = "without the fault, the scenario gives " + string(made.Verdict)
			return nil
		}
	}
	for i := 0; i < len(v.faults) && len(v.faults) > 1 && v.faults[0].Cause == ""; i++ {
		fewer := v
		fewer.faults = slices.Delete(slices.Clone(v.faults), i, i+1)
		if smaller := s.reproduce(ctx, fewer, c); smaller != nil {
			finding, v, i = smaller, fewer, -1
		}
	}
	return finding
}

func (s *search) reproduce(ctx context.Context, v variant, c *confirmation) *Finding {
	c.why = fmt.Sprintf("in %d more runs, with more time to recover, it did not show again", confirmTries)
	for try := range confirmTries {
		built, made := s.run(ctx, v, try)
		switch c.verdicts = append(c.verdicts, made.Verdict); {
		case made.Verdict == judge.Bug && restsOnStruckCheck(built, made):
			c.why = "the fault struck while a step was checking, so the damage may not last"
			return nil
		case made.Verdict == judge.Bug:
			return &Finding{Faults: v.faults, Scenario: built, Result: made}
		case made.Verdict != judge.Fixed:
			c.why = "a run to confirm it gave no answer: " + made.Reason
		}
	}
	return nil
}

func restsOnStruckCheck(s *scenario.Scenario, made result.Result) bool {
	if s.HasCommand() {
		return false // faults are meant to strike while it runs
	}
	lines := s.Bug
	if made.Timeout {
		lines = slices.DeleteFunc(slices.Clone(s.Fixed), func(o scenario.Observation) bool { return !made.Unmet(o) })
	}
	// A line about anything but a step shows the damage by itself.
	if slices.ContainsFunc(lines, func(o scenario.Observation) bool { return o.Step == nil && len(o.AnyOf) == 0 }) {
		return false
	}
	struck, err := struckCheck(s, judge.File(made.Recording))
	return struck && err == nil
}
