package judge

import (
	"errors"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// runState is what all lines need to know of the run so far.
type runState struct {
	namespace string
	begun     map[string]bool
	// skipped has, for each step that the case leaves out, the index of the one that takes its place.
	skipped   map[string]int
	triggered bool
	judging   bool
	// from is when judging began.
	from time.Duration
}

func newRunState() *runState { return &runState{begun: map[string]bool{}} }

func (r *runState) observe(e *timeline.Entry, trigger, judging bool) {
	if e.Start != nil {
		r.namespace = e.Start.Namespace
	}
	if e.Step != nil {
		r.begun[e.Step.Name] = true
	}
	for name, index := range r.skipped {
		if judging || (e.Step != nil && e.Step.Index >= index) {
			r.begun[name] = true
		}
	}
	r.triggered = r.triggered || trigger
	if judging {
		r.judging, r.from = true, e.At
	}
}

// counts says whether a line with that `since` has started counting.
func (r *runState) counts(since string) bool { return since == "" || r.begun[since] }

// inScope says whether something in namespace is meant by a line that names want, or none.
func (r *runState) inScope(want, namespace string) bool {
	if want == "" {
		return namespace == r.namespace || namespace == ""
	}
	return namespace == want
}

type state int

const (
	failing state = iota
	// unknown might hold: the recorder missed something, or an expression failed. It refutes nothing.
	unknown
	// waiting lacks only time.
	waiting
	holding
)

type status struct {
	state state
	// fresh is rule 1: it has lasted for a `for`, or came true after the trigger.
	fresh bool
}

// signature is lines that must all hold.
type signature struct {
	name    string
	verdict Verdict
	lines   []*line
}

func newSignature(run *runState, name string, observations []scenario.Observation, vars scenario.Vars) (*signature, error) {
	s := &signature{name: name}
	var problems error
	for _, o := range observations {
		compiled, err := newLine(run, scenario.Filled(o, vars))
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s, line %d: %w", name, o.Line, err))
		}
		s.lines = append(s.lines, compiled)
	}
	return s, problems
}

func (s *signature) observe(e *timeline.Entry) {
	for _, l := range s.lines {
		l.observe(e)
	}
}

func (s *signature) status(now time.Duration) status {
	all := status{state: holding}
	for _, l := range s.lines {
		one := l.status(now)
		all = status{state: min(all.state, one.state), fresh: all.fresh || one.fresh}
	}
	return all
}

// fresh is the signature's state under rule 1.
func (s *signature) fresh(now time.Duration) state {
	if all := s.status(now); all.fresh {
		return all.state
	}
	return failing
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
			notes = append(notes, fmt.Sprintf("%s, line %d does not hold: %s\n%s", s.name, l.Line, l.Observation, l.shortfall(now)))
		}
	}
	switch {
	case len(notes) > 0:
	case s.status(now).fresh:
		for _, quote := range s.evidence(now) {
			notes = append(notes, s.name+" holds: "+quote)
		}
	default:
		notes = append(notes, s.name+": every line held before the trigger already, which shows nothing\n"+
			"add a `for` or a `since`, or mark an earlier step `trigger: true`")
	}
	return notes
}
