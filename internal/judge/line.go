package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// matcher is an observation without its `for` and `absent`.
type matcher interface {
	observe(e *timeline.Entry)
	holds() bool
	// quote is what matched; nearest is what came closest.
	quote() string
	nearest() string
	// reads says whether it learns from that source.
	reads(source timeline.Source) bool
	// memory says what a gap in its sources costs it.
	memory() memory
	// err says that it could not be evaluated, which is neither a match nor an absence.
	err() error
}

type memory int

const (
	// backfilled: events and lines are still there to be read when a gap closes.
	backfilled memory = iota
	// present: the state is unknown during a gap, and known again after it.
	present
	// lossy: a state that came and went in a gap is never seen.
	lossy
)

// line adds time to a matcher.
type line struct {
	scenario.Observation
	run     *runState
	matcher matcher
	// options is set for an anyOf whose items keep their own time.
	options []*line

	held, fresh bool
	// since is when it last came true, or was last known again.
	since time.Duration
	gaps  map[timeline.Source]bool
	// seen quotes what ended an absence. doubt says what may have been missed for good.
	seen, doubt string
}

func newLine(run *runState, o scenario.Observation) (*line, error) {
	l := &line{Observation: o, run: run, gaps: map[timeline.Source]bool{}}
	if len(o.AnyOf) == 0 || o.For > 0 {
		var err error
		l.matcher, err = newMatcher(run, o)
		return l, err
	}
	for _, item := range o.AnyOf {
		option, err := newLine(run, item)
		if err != nil {
			return nil, err
		}
		l.options = append(l.options, option)
	}
	return l, nil
}

func (l *line) observe(e *timeline.Entry) {
	for _, option := range l.options {
		option.observe(e)
	}
	if l.matcher == nil {
		return
	}
	l.matcher.observe(e)
	if e.Gap != nil && l.matcher.reads(e.Gap.Source) {
		if l.gaps[e.Gap.Source] = true; e.Gap.Closed {
			delete(l.gaps, e.Gap.Source)
		}
		if l.matcher.memory() == present {
			l.since = e.At
		}
	}
	holds := l.matcher.holds()
	if holds && !l.held {
		// What comes true as a step begins was so before it.
		l.since, l.fresh = e.At, l.run.triggered && (e.Step == nil || e.Step.Ended)
	}
	if l.held = holds; l.Absent && l.run.judging && l.held && l.seen == "" {
		l.seen = l.matcher.quote()
	}
	if l.doubt == "" {
		l.doubt = l.lastingDoubt()
	}
}

// lastingDoubt is rule 3: silence counts only where the recorder was listening.
func (l *line) lastingDoubt() string {
	if err := l.matcher.err(); err != nil && l.Absent {
		return err.Error()
	}
	if l.Absent && l.run.judging || l.matcher.memory() == lossy && l.run.counts(l.Since) {
		for source := range l.gaps {
			return fmt.Sprintf("there is a gap in %s", source)
		}
	}
	return ""
}

// unsure says why it is not known whether the line holds, or nothing.
func (l *line) unsure() string {
	switch {
	case l.Absent:
		return l.doubt
	case len(l.gaps) > 0 && (!l.held || l.matcher.memory() == present):
		return "the recorder has lost sight of it"
	case l.held:
		return ""
	case l.matcher.err() != nil:
		return l.matcher.err().Error()
	}
	return l.doubt
}

func (l *line) status(now time.Duration) status {
	if l.matcher == nil {
		return l.best(now).status(now)
	}
	start := l.run.from
	switch {
	case l.seen != "":
		return status{state: failing}
	case l.unsure() != "":
		return status{state: unknown, fresh: true}
	case !l.Absent && !l.held:
		return status{state: failing}
	case l.For == 0:
		return status{state: holding, fresh: l.fresh}
	case !l.Absent:
		start = max(start, l.since)
	}
	if now-start < time.Duration(l.For) {
		return status{state: waiting, fresh: true}
	}
	return status{state: holding, fresh: true}
}

// best is the option that counts: a fresh one that holds, then any that holds, then one that waits.
func (l *line) best(now time.Duration) *line {
	rank := func(option *line) int {
		s := option.status(now)
		if s.fresh {
			return 2*int(s.state) + 1
		}
		return 2 * int(s.state)
	}
	return slices.MaxFunc(l.options, func(a, b *line) int { return rank(a) - rank(b) })
}

func (l *line) evidence(now time.Duration) string {
	switch {
	case l.matcher == nil:
		return l.best(now).evidence(now)
	case l.Absent:
		subject := l.Observation
		subject.Absent, subject.For = false, 0
		return fmt.Sprintf("for %s, no %s", l.For, subject)
	case l.For > 0:
		return fmt.Sprintf("for %s, %s", l.For, l.matcher.quote())
	}
	return l.matcher.quote()
}

func (l *line) shortfall(now time.Duration) string {
	switch {
	case l.matcher == nil:
		var all []string
		for _, option := range l.options {
			all = append(all, option.shortfall(now))
		}
		return strings.Join(slices.Compact(all), "\n")
	case l.status(now).state == waiting:
		return "it is true so far, but not yet for " + l.For.String()
	case l.seen != "":
		return "seen: " + l.seen
	case l.unsure() != "":
		return l.unsure()
	}
	return "nearest: " + l.matcher.nearest()
}

// anyMatcher is an anyOf that has a `for` of its own.
type anyMatcher []matcher

func (a anyMatcher) observe(e *timeline.Entry) {
	for _, m := range a {
		m.observe(e)
	}
}

func (a anyMatcher) holds() bool { return slices.ContainsFunc(a, matcher.holds) }

func (a anyMatcher) quote() string { return a[max(0, slices.IndexFunc(a, matcher.holds))].quote() }

func (a anyMatcher) nearest() string { return a[0].nearest() }

func (a anyMatcher) reads(source timeline.Source) bool {
	return slices.ContainsFunc(a, func(m matcher) bool { return m.reads(source) })
}

func (a anyMatcher) memory() (worst memory) {
	for _, m := range a {
		worst = max(worst, m.memory())
	}
	return worst
}

func (a anyMatcher) err() error {
	for _, m := range a {
		if err := m.err(); err != nil {
			return err
		}
	}
	return nil
}

func newMatcher(run *runState, o scenario.Observation) (matcher, error) {
	switch {
	case o.Pod != nil || o.Object != nil:
		return newStates(run, o)
	case len(o.AnyOf) == 0:
		return newOccurrences(run, o)
	}
	var all anyMatcher
	for _, item := range o.AnyOf {
		m, err := newMatcher(run, item)
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}
