package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

type state int

const (
	failing state = iota
	// unknown might hold: the recorder missed something, or an expression failed. It refutes nothing.
	unknown
	// waiting lacks only time.
	waiting
	holding
)

// status is how a line or a signature stands.
type status struct {
	state state
	// fresh is its state counting only what satisfies rule 1: what has a `for`, or came true after the trigger.
	fresh state
}

// signature is lines that must all hold.
type signature struct {
	name    string
	verdict Verdict
	lines   []*line
}

func newSignature(
	run *runState, name string, verdict Verdict, observations []scenario.Observation,
) (*signature, error) {
	s := &signature{name: name, verdict: verdict}
	c := claim{run: run, role: map[Verdict]role{Bug: showsBug, Fixed: showsPass, Healthy: showsPass}[verdict]}
	c.expectsWaiting = slices.ContainsFunc(run.sightings(slices.Concat(observations, run.scenario.Given)),
		asksForWaiting)
	for _, written := range observations {
		o, err := scenario.FillIn(written, run.vars)
		var compiled *line
		if err == nil {
			compiled, err = newLine(c, o)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", name, written.Line, err)
		}
		s.lines = append(s.lines, compiled)
	}
	return s, nil
}

func (s *signature) observe(e *timeline.Entry) {
	for _, l := range s.lines {
		l.observe(e)
	}
}

// status needs every line, and one that is fresh.
func (s *signature) status(now time.Duration) status {
	all := status{state: holding}
	for _, l := range s.lines {
		one := l.status(now)
		all = status{state: min(all.state, one.state), fresh: max(all.fresh, one.fresh)}
	}
	all.fresh = min(all.fresh, all.state)
	return all
}

// inDoubt says whether it might hold, for all that was recorded.
func (s *signature) inDoubt(now time.Duration) bool {
	state := s.status(now).state
	return state == unknown ||
		state == waiting && slices.ContainsFunc(s.lines, func(l *line) bool { return l.inDoubt(now) })
}

// discounted says whether a line would hold, but for rule 7.
func (s *signature) discounted(now time.Duration) bool {
	return slices.ContainsFunc(s.lines, func(l *line) bool { return l.discounted(now) })
}

// refuted says whether nothing that is still to come can make it hold.
func (s *signature) refuted() bool { return slices.ContainsFunc(s.lines, (*line).refuted) }

// lacksOnlyTime says whether all that it lacks is the rest of an absence, or of a `for` that began within the limit.
func (s *signature) lacksOnlyTime(now, limit time.Duration) bool {
	return s.status(now).state == waiting && !slices.ContainsFunc(s.lines, func(l *line) bool {
		best := l.best(now)
		began := best.since
		if best.role == showsBug { // its objects may take turns for good
			began = max(began, best.matcher.covers(now).current)
		}
		inTime := !l.run.hasty && l.run.elapsed(l.run.from, began)-l.run.stopped(now) < limit
		return !best.Absent && !inTime && l.status(now).state != holding
	})
}

func (s *signature) witness(wanted func(*line) bool) (clauses []string) {
	for _, l := range s.lines {
		clauses = append(clauses, l.witness(wanted)...)
	}
	return clauses
}

func (s *signature) evidence(now time.Duration) []string {
	var quotes []string
	for _, l := range s.lines {
		quotes = append(quotes, l.evidence(now))
	}
	return quotes
}

// explain lists the lines that do not hold, each with the nearest thing seen.
func (s *signature) explain(now time.Duration) []string {
	var notes []string
	for _, l := range s.lines {
		if l.status(now).state != holding {
			notes = append(notes,
				fmt.Sprintf("%s, line %d does not hold: %s\n%s", s.name, l.Line, l.Observation, l.shortfall(now)))
		}
	}
	switch {
	case len(notes) > 0, len(s.lines) == 0:
	case s.status(now).fresh == holding:
		for _, quote := range s.evidence(now) {
			notes = append(notes, s.name+" holds: "+quote)
		}
	case slices.ContainsFunc(s.lines,
		func(l *line) bool { return l.matcher != nil && l.For == 0 && l.fresh == unknown }):
		notes = append(notes, s.name+": it holds by something that may be from before the trigger, "+
			"which began while the recorder had a gap\n"+
			"add a `for`, or mark the fault `trigger: true`")
	case s.status(now).fresh != failing:
		notes = append(notes, s.name+": it holds only by what was so before the trigger, "+
			"and an item of an anyOf may still show something new")
	default:
		notes = append(notes, s.name+": every line held before the trigger already, which shows nothing\n"+
			"mark the step that brings it about `trigger: true`, or add a `for`")
	}
	return notes
}
