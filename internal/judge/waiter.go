package judge

import (
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Waiter follows a timeline for a wait step, whose observation is judged from that step's start.
type Waiter struct {
	run   *runState
	step  timeline.Place
	limit time.Duration
	wait  *signature
	// held is set once an observation with no `for` has held, however briefly.
	held bool
}

// Unmet says how a wait stands that has not held.
type Unmet struct {
	Details []string
	// Unknown is set if it may have held all the same. That is no evidence that it did not.
	Unknown bool
}

// NewWaiter returns a waiter for the step at that index. Its observation has its variables filled in.
func NewWaiter(s *scenario.Scenario, vars scenario.Vars, o scenario.Observation, step int, limit time.Duration) (*Waiter, error) {
	w := &Waiter{run: newRunState(s, vars), step: timeline.Place{Index: step}, limit: limit}
	w.run.waiting = true
	only, err := newLine(w.run, o)
	w.wait = &signature{name: "wait", lines: []*line{only}}
	return w, err
}

// InRound is for a wait inside a repeat. Its `since` then means a step of that round, not of the first.
func (w *Waiter) InRound(round, part int) { w.step.Round, w.step.Part = round, part }

// Observe takes the next entry.
func (w *Waiter) Observe(e *timeline.Entry) {
	if earlierRound := e.Step != nil && e.Step.Index == w.step.Index && e.Step.Round > 0 && e.Step.Round < w.step.Round; !earlierRound {
		w.run.observe(e, e.Step != nil && e.Step.Place() == w.step && !e.Step.Ended)
	}
	w.wait.observe(e)
	w.held = w.held || w.run.judging && w.wait.lines[0].holdsAtOnce()
}

// Settled says whether the observation has held by now.
func (w *Waiter) Settled(now time.Duration) bool {
	return w.held || w.run.judging && w.wait.status(now).state == holding
}

// Expired says whether the step's time is up.
func (w *Waiter) Expired(now time.Duration) bool { return w.run.expired(now, w.limit) }

// Unmet says how the observation stands.
func (w *Waiter) Unmet(now time.Duration) *Unmet {
	starved := w.run.elapsed(w.run.from, now) < w.limit
	return &Unmet{Details: w.wait.explain(now), Unknown: starved || w.wait.lines[0].inDoubt()}
}
