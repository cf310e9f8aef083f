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

type builder func(claim, scenario.Observation) (matcher, error)

// matchers has a row for each observation of the scenario format.
var matchers = map[string]builder{
	"event":   newEvents,
	"journal": newJournal,
	"log":     newLog,
	"step":    newSteps,
	"http":    newHTTP,
	"metric":  newMetric,
	"pod":     newPods,
	"object":  newObjects,
	"ready":   newReady,
	"traffic": newTraffic,
}

// truth is what is known of a matcher at one moment.
type truth int

const (
	no truth = iota
	// maybe is rule 3: something was not recorded, could not be evaluated, or nearly matched.
	maybe
	yes
)

// finding is a truth, with the reason for a maybe or a quote for a yes.
type finding struct {
	truth truth
	text  string
}

func maybef(format string, args ...any) finding { return finding{maybe, fmt.Sprintf(format, args...)} }

// matcher is an observation without its `for` and `absent`.
type matcher interface {
	observe(e *timeline.Entry)
	// recorded says whether what has been recorded matches, whatever may have happened in a gap since.
	recorded() bool
	// truth says what is known. doubt is the reason for a maybe.
	truth() (known truth, doubt string)
	// quote is what matched; nearest is what came closest.
	quote() string
	nearest() string
	// covers says how far it is evidence that nothing matches, and witness says in a clause what was looked at.
	covers(now time.Duration) coverage
	witness() string
}

// forgetter is a matcher of things that happen, which can start counting anew.
type forgetter interface{ forget() }

func newMatcher(c claim, o scenario.Observation) (matcher, error) {
	if len(o.AnyOf) == 0 {
		build, known := matchers[o.Action()]
		if !known {
			return nil, fmt.Errorf("relapse has no code for the observation %q", o.Action())
		}
		return newSinceSetUp(build, c, o)
	}
	var all anyMatcher
	c.takesTurns = true
	for _, item := range o.AnyOf {
		item.Absent, item.For = o.Absent, o.For // each needs more of a witness
		m, err := newMatcher(c, item)
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}

// anyMatcher is an anyOf that has a `for` of its own.
type anyMatcher []matcher

func (a anyMatcher) observe(e *timeline.Entry) {
	for _, m := range a {
		m.observe(e)
	}
}

func (a anyMatcher) recorded() bool { return slices.ContainsFunc(a, matcher.recorded) }

func (a anyMatcher) best() matcher {
	return slices.MaxFunc(a, func(first, second matcher) int {
		one, _ := first.truth()
		other, _ := second.truth()
		return int(one - other)
	})
}

func (a anyMatcher) truth() (truth, string) { return a.best().truth() }
func (a anyMatcher) quote() string          { return a.best().quote() }
func (a anyMatcher) nearest() string        { return a.best().nearest() }

// covers is as far as all items do.
func (a anyMatcher) covers(now time.Duration) coverage {
	all := a.best().covers(now)
	for _, m := range a {
		one := m.covers(now)
		all.blind, all.from, all.undated = cmp.Or(all.blind, one.blind), max(all.from, one.from), all.undated ||
			one.undated
		all.stale, all.current = cmp.Or(all.stale, one.stale), max(all.current, one.current)
		all.mixed = cmp.Or(all.mixed, one.mixed)
		if one.until > 0 {
			all.until = min(one.until, cmp.Or(all.until, never))
		}
		if one.ended > 0 && one.ended < cmp.Or(all.ended, never) {
			all.ended, all.endedWhy = one.ended, one.endedWhy
		}
	}
	return all
}

func (a anyMatcher) witness() string {
	var clauses []string
	for _, m := range a {
		clauses = append(clauses, m.witness())
	}
	return strings.Join(slices.Compact(clauses), ", ")
}

func (a anyMatcher) forget() {
	for _, m := range a {
		if counting, counts := m.(forgetter); counts {
			counting.forget()
		}
	}
}
