package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// line adds time to a matcher.
type line struct {
	scenario.Observation
	run     *runState
	matcher matcher
	// options is set, in place of matcher, for an anyOf whose items keep their own time.
	options []*line

	known truth
	doubt string
	// since is when known last changed.
	since time.Duration
	// fresh is set if what is recorded came to match after the trigger.
	recorded, fresh bool
	// seen quotes the first match since judging began, and doubted is the first doubt.
	seen, doubted string
}

func newLine(run *runState, o scenario.Observation) (*line, error) {
	l := &line{Observation: o, run: run}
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
	if recorded := l.matcher.recorded(); recorded != l.recorded {
		// What comes true as a step begins, or as judging does, was so before.
		begins := e.Step != nil && !e.Step.Ended || e.Judging != nil
		l.recorded, l.fresh = recorded, l.run.triggered && !begins
	}
	known, doubt := l.matcher.truth()
	if known != l.known {
		l.since = e.At
	}
	l.known, l.doubt = known, doubt
	switch {
	case !l.run.judging:
	case known == yes && l.seen == "":
		l.seen = l.matcher.quote()
	case known == maybe && l.doubted == "":
		l.doubted = doubt
	}
}

// standing is what counts now. In a signature, an absence is over with the first match, and in doubt
// after the first doubt. A wait is for one that begins at any time.
func (l *line) standing() (truth, string) {
	switch {
	case !l.Absent:
		return l.known, l.doubt
	case l.run.waiting:
		return yes - l.known, l.doubt
	case l.seen != "":
		return no, ""
	case l.doubted != "":
		return maybe, l.doubted
	}
	return yes, ""
}

func (l *line) status(now time.Duration) status {
	if l.matcher == nil {
		var best status
		for _, option := range l.options {
			one := option.status(now)
			best = status{state: max(best.state, one.state), fresh: max(best.fresh, one.fresh)}
		}
		return best
	}
	switch known, _ := l.standing(); {
	case known == no:
		return status{failing, failing}
	case known == maybe:
		return status{unknown, unknown}
	case l.For == 0 && !l.fresh:
		return status{holding, failing}
	case l.For > 0 && l.run.elapsed(max(l.run.from, l.since), now) < time.Duration(l.For):
		return status{waiting, waiting}
	}
	return status{holding, holding}
}

// holdsAtOnce says whether the line holds by something that has no `for`.
func (l *line) holdsAtOnce() bool {
	return l.For == 0 && l.known == yes || slices.ContainsFunc(l.options, (*line).holdsAtOnce)
}

// inDoubt says whether the line may have held, for all that was recorded, at some time since judging began.
func (l *line) inDoubt() bool {
	// Events and lines are still there to be read when a gap closes. States are not, and nor is the time for a `for`.
	passing := l.Need().IsState() || l.For > 0
	return l.known == maybe || passing && l.doubted != "" || slices.ContainsFunc(l.options, (*line).inDoubt)
}

func (l *line) evidence(now time.Duration) string {
	switch {
	case l.matcher == nil:
		return slices.MaxFunc(l.options, func(a, b *line) int {
			one, other := a.status(now), b.status(now)
			return cmp.Or(int(one.state-other.state), int(one.fresh-other.fresh))
		}).evidence(now)
	case l.Absent:
		subject := l.Observation
		subject.Absent, subject.For = false, 0
		return fmt.Sprintf("for %s, no %s", l.For, subject)
	case l.For > 0:
		return fmt.Sprintf("for %s, %s", l.For, l.matcher.quote())
	}
	return l.matcher.quote()
}

func (l *line) shortfall() string {
	if l.matcher == nil {
		var all []string
		for _, option := range l.options {
			all = append(all, option.shortfall())
		}
		return strings.Join(slices.Compact(all), "\n")
	}
	switch known, doubt := l.standing(); {
	case known == yes:
		return "it is true so far, but not yet for " + l.For.String()
	case known == maybe:
		return doubt
	case l.Absent && l.run.waiting:
		return "seen: " + l.matcher.quote()
	case l.Absent:
		return "seen: " + l.seen
	case l.run.waiting && l.inDoubt():
		return l.doubted
	}
	return "nearest: " + l.matcher.nearest()
}
