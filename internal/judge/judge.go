package judge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Judge follows a timeline for one case of a scenario.
type Judge struct {
	run        *runState
	trigger    int
	given, bug *signature
	// other is `fixed`, or a control's observations.
	other *signature

	// first is the first answer that was safe. A different one later means that both held.
	first        Verdict
	contradicted bool
	end          *timeline.End
	now          time.Duration
}

// New returns a judge that has seen nothing. vars are the run's variables.
func New(s *scenario.Scenario, vars scenario.Vars) (*Judge, error) {
	j := &Judge{run: newRunState(), trigger: s.Trigger()}
	j.run.skipped = s.Skipped
	var problems error
	compile := func(name string, verdict Verdict, observations []scenario.Observation) *signature {
		compiled, err := newSignature(j.run, name, observations, vars)
		compiled.verdict, problems = verdict, errors.Join(problems, err)
		return compiled
	}
	j.given, j.bug, j.other = compile("given", "", s.Given), compile("bug", Bug, s.Bug), compile("fixed", Fixed, s.Fixed)
	if s.Case.IsControl() {
		j.other = compile("control", Healthy, s.Case.Control)
	}
	return j, problems
}

// Observe takes the next entry.
func (j *Judge) Observe(e *timeline.Entry) {
	if j.end != nil {
		return
	}
	j.now = e.At
	j.remember() // a `for` may have run out since the last entry
	j.run.observe(e, e.Step != nil && e.Step.Index == j.trigger, e.Judging != nil)
	for _, s := range []*signature{j.given, j.bug, j.other} {
		s.observe(e)
	}
	j.remember()
	j.end = e.End
}

func (j *Judge) remember() {
	switch verdict := j.safe(j.now); {
	case verdict == "":
	case verdict == Inconclusive, j.first != "" && j.first != verdict:
		j.contradicted = true
	default:
		j.first = verdict
	}
}

// safe returns the verdict that is safe at now, or nothing.
func (j *Judge) safe(now time.Duration) Verdict {
	if !j.run.judging || j.given.status(now).state != holding {
		return ""
	}
	bug, other := j.bug.fresh(now), j.other.fresh(now)
	switch {
	case bug == holding && other == holding:
		return Inconclusive
	case bug == holding && other == failing: // rule 2: not while the other is short only of time, or unknown
		return Bug
	case other == holding && bug == failing:
		return j.other.verdict
	}
	return ""
}

// Settled says whether the run can end at now, if the cluster and the recorder prove sound.
func (j *Judge) Settled(now time.Duration) bool { return j.contradicted || j.safe(now) != "" }

// Outcome is the verdict on what has been observed, which must reach the timeline's end.
func (j *Judge) Outcome() Outcome {
	switch {
	case j.end == nil:
		return Outcome{Verdict: Error, Reason: "the recording stops before the end of the run"}
	case j.end.Broken != "": // rule 4
		return Outcome{Verdict: Error, Reason: j.end.Broken, Evidence: j.end.Details}
	case j.end.Unmet != "":
		return Outcome{Verdict: Inconclusive, Reason: j.end.Unmet, Evidence: j.end.Details}
	}
	bug, other := j.bug.explain(j.now), j.other.explain(j.now)
	switch verdict := j.safe(j.now); {
	case j.contradicted:
		return Outcome{Verdict: Inconclusive, Evidence: slices.Concat(bug, other),
			Reason: fmt.Sprintf("both bug and %s held, so they do not tell the two apart", j.other.name)}
	case verdict == Bug:
		return Outcome{Verdict: Bug, Evidence: j.bug.evidence(j.now)}
	case verdict != "":
		return Outcome{Verdict: verdict, Evidence: j.other.evidence(j.now)}
	case j.given.status(j.now).state != holding:
		return Outcome{Verdict: Inconclusive, Reason: "a premise did not hold", Evidence: j.given.explain(j.now)}
	}
	reason := fmt.Sprintf("neither bug nor %s held within %s", j.other.name, (j.now - j.run.from).Round(time.Second))
	if j.bug.fresh(j.now) == holding || j.other.fresh(j.now) == holding {
		reason = "one signature held, but time ran out while the other was not ruled out"
	}
	return Outcome{Verdict: Inconclusive, Reason: reason, Evidence: slices.Concat(bug, other)}
}

// BugHolds says whether the bug's signature alone holds after the last entry.
func (j *Judge) BugHolds() bool { return j.run.judging && j.bug.fresh(j.now) == holding }

// ForRecording returns a judge with the variables of a saved run.
func ForRecording(s *scenario.Scenario, path string) (*Judge, error) {
	var vars scenario.Vars
	err := timeline.Scan(path, func(e *timeline.Entry) {
		if e.Judging != nil {
			vars = e.Judging.Vars
		}
	})
	if err != nil {
		return nil, err
	}
	return New(s, vars)
}

// Replay judges a saved timeline.
func Replay(s *scenario.Scenario, path string) (Outcome, error) {
	j, err := ForRecording(s, path)
	if err == nil {
		err = timeline.Scan(path, j.Observe)
	}
	if err != nil {
		return Outcome{}, err
	}
	return j.Outcome(), nil
}

// Waiter follows a timeline for a wait step, whose observation counts from that step's start.
type Waiter struct {
	run  *runState
	step int
	line *signature
}

// NewWaiter returns a waiter for the step at that index.
func NewWaiter(o scenario.Observation, step int) (*Waiter, error) {
	w := &Waiter{run: newRunState(), step: step}
	var err error
	w.line, err = newSignature(w.run, "wait", []scenario.Observation{o}, nil)
	return w, err
}

// Observe takes the next entry.
func (w *Waiter) Observe(e *timeline.Entry) {
	w.run.observe(e, false, e.Step != nil && e.Step.Index == w.step && !e.Step.Ended)
	w.line.observe(e)
}

// Settled says whether the observation holds at now.
func (w *Waiter) Settled(now time.Duration) bool {
	return w.run.judging && w.line.status(now).state == holding
}

// Explain says how the observation stands.
func (w *Waiter) Explain(now time.Duration) []string { return w.line.explain(now) }
