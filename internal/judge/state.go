package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// runState is what all lines need to know of the run so far.
type runState struct {
	scenario  *scenario.Scenario
	vars      scenario.Vars
	namespace string
	// masked is set if secrets were taken out of the recording. They made no difference to the unaffected patterns.
	masked     bool
	unaffected []string

	// toldApart has the spellings that spelledTwice finds.
	toldApart map[string]bool

	// waiting is set for a wait step, which is judged from its own start.
	waiting bool

	begun              map[string]bool
	triggered, judging bool
	// from is when judging began.
	from time.Duration
	slow []slowSpan

	viewedState []byte
	viewed      PodView
}

type slowSpan struct {
	timeline.Slow
	to time.Duration
}

func newRunState(s *scenario.Scenario, vars scenario.Vars) *runState {
	return &runState{scenario: s, vars: vars, begun: map[string]bool{}}
}

func (r *runState) observe(e *timeline.Entry, judging bool) {
	switch {
	case e.Start != nil:
		r.namespace = e.Start.Namespace
	case e.Slow != nil:
		r.slow = append(r.slow, slowSpan{*e.Slow, e.At})
	case e.Step != nil:
		r.begun[e.Step.Name] = true
		r.triggered = r.triggered || e.Step.Index == r.scenario.Trigger()
	}
	// A step that the case leaves out begins with the next one that it takes.
	for name, index := range r.scenario.Skipped {
		if e.Judging != nil || e.Step != nil && e.Step.Index >= index {
			r.begun[name] = true
		}
	}
	if judging {
		r.judging, r.from = true, e.At
	}
}

// counts says whether a line with that `since` has started counting.
func (r *runState) counts(since string) bool { return since == "" || r.begun[since] }

// inScope says whether an object in namespace is meant by a line that names want, or none.
// As with kubectl, a namespace makes no difference to an object that has none.
func (r *runState) inScope(want, namespace string) bool {
	return namespace == "" || namespace == cmp.Or(want, r.namespace)
}

// elapsed is the time between two moments that counts: less of it, where the host was slow.
func (r *runState) elapsed(from, to time.Duration) time.Duration {
	elapsed := to - from
	for _, span := range slices.Backward(r.slow) {
		if span.to <= from {
			break
		}
		if overlap := min(to, span.to) - max(from, span.From); overlap > 0 {
			elapsed -= overlap - time.Duration(float64(overlap)/max(1, span.Factor))
		}
	}
	return elapsed
}

// maxSlowdown bounds how much longer than its limit a wait goes on for a slow host.
const maxSlowdown = 10

// expired says whether limit has passed since judging began.
func (r *runState) expired(now, limit time.Duration) bool {
	return r.elapsed(r.from, now) >= limit || now-r.from >= maxSlowdown*limit
}

// spelledTwice says whether o is one of two lines, in bug and in the other signature, that differ only as a
// near match would. Their author then means to tell the two spellings apart. Elsewhere, one of them is a slip.
func (r *runState) spelledTwice(o scenario.Observation) bool {
	if r.toldApart == nil {
		r.toldApart = map[string]bool{}
		others := r.sightings(slices.Concat(r.scenario.Fixed, r.scenario.Case.Control))
		for _, a := range r.sightings(r.scenario.Bug) {
			for _, b := range others {
				if a.Since == b.Since && nearlyAlike(a, b) {
					r.toldApart[spelling(a)], r.toldApart[spelling(b)] = true, true
				}
			}
		}
	}
	return len(r.toldApart) > 0 && r.toldApart[spelling(o)]
}

// sightings returns the lines, and the items of anyOf, that ask for something to be seen.
func (r *runState) sightings(lines []scenario.Observation) (all []scenario.Observation) {
	for _, o := range lines {
		switch {
		case o.Absent:
		case len(o.AnyOf) > 0:
			all = append(all, r.sightings(o.AnyOf)...)
		default:
			all = append(all, scenario.Filled(o, r.vars))
		}
	}
	return all
}
