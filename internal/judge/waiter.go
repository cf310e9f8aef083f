package judge

import (
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Waiter follows a timeline for a wait step, or for a repeat's `until`. Its observation is judged from that step's
// start.
type Waiter struct {
	run   *runState
	step  timeline.Place
	limit time.Duration
	wait  *signature
	// held is set once an observation with no `for` has held, however briefly.
	held bool
	// text is that of the step, if it waits for things that happen. satisfied is set while the same wait has used those
	// up.
	text             string
	satisfied, again bool
}

// Unmet says how a wait stands that has not held.
type Unmet struct {
	Details []string
	// Unknown is set if it may have held all the same. That is no evidence that it did not.
	Unknown bool
}

// NewWaiter returns a waiter for the step at that index. Its observation has its variables filled in.
func NewWaiter(
	s *scenario.Scenario, vars scenario.Vars, o scenario.Observation, step int, limit time.Duration,
) (*Waiter, error) {
	w := &Waiter{run: newRunState(s, vars), step: timeline.Place{Index: step}, limit: limit}
	w.run.waiting = true
	if source := o.Need().Source; !passes(o) && !o.Ever && o.Since == "" && source != scenario.StepEnds &&
		source != scenario.StepWarnings {
		w.text = scenario.Step{Wait: &o}.String()
	}
	only, err := newLine(claim{run: w.run, role: awaited}, o)
	w.wait = &signature{name: "wait", lines: []*line{only}}
	return w, err
}

// InRound is for a wait inside a repeat. Its `since` then means a step of that round, not of the first.
func (w *Waiter) InRound(round, part int) {
	w.step.Round, w.step.Part = round, part
	w.run.round = w.step
}

// Observe takes the next entry.
func (w *Waiter) Observe(e *timeline.Entry) {
	begins, only := e.Step != nil && !e.Step.Ended, w.wait.lines[0]
	w.run.observe(e, begins && e.Step.Place() == w.step)
	switch repeat := w.run.step.Repeat; {
	case e.Step == nil:
	case !begins:
		w.satisfied = w.satisfied || !w.run.judging && w.text != "" && e.Step.Text == w.text && e.Step.ExitCode == 0
	case w.satisfied && w.run.step.Acts() && !w.run.judging:
		// Nobody waits twice for the same line to have been printed once.
		w.satisfied, w.again = false, true
		only.forget()
	case e.Step.Place() == w.step && repeat != nil && slices.ContainsFunc(repeat.Steps, scenario.Step.Acts):
		w.again = only.holdsAtOnce()
		only.forget()
	}
	w.wait.observe(e)
	// That a match was of the past may be recorded only after the wait has begun.
	w.held = w.held && (e.Object == nil || !only.discounted(e.At)) || w.run.judging && only.holdsAtOnce()
}

// Settled says whether the observation has held by now.
func (w *Waiter) Settled(now time.Duration) bool {
	return w.held || w.run.judging && w.wait.status(now).state == holding
}

// Expired says whether the step's time is up.
func (w *Waiter) Expired(now time.Duration) bool {
	return w.run.waited(now) >= w.limit || w.run.overdue(now, w.limit)
}

// Unmet says how the observation stands.
func (w *Waiter) Unmet(now time.Duration) *Unmet {
	unmet := &Unmet{Details: w.wait.explain(now), Unknown: w.run.waited(now) < w.limit || w.wait.lines[0].inDoubt(now)}
	if w.again {
		unmet.Details = append(unmet.Details,
			"what matched earlier does not count, since this step waits for it to happen again")
	}
	return unmet
}
