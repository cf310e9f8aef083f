// Package bisect finds the release at which a verdict changes. Run is the search itself: it gets an ordered list and
// a function that tests one item, and starts nothing. Releases and Variants drive it with real runs.
package bisect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
)

// Config is a question. Releases are named by their index in Minors.
type Config struct {
	// Minors has the minor version of each release, oldest first. The first and last are the ends.
	Minors []int
	// FindFix says that the oldest release has the bug; otherwise the newest has.
	FindFix bool
	// Test runs a release. run counts the answers that it has given so far.
	Test func(ctx context.Context, release, run int) judge.Verdict
	// Ahead, if set, is told which releases may be tested next.
	Ahead func(releases []int)
	// Repeat, if above 1, says that the bug is flaky, and is the least number of runs that measure its rate.
	Repeat int
	// Confidence is how sure the answer about a flaky bug should be, such as 0.95.
	Confidence float64
}

// Result is a boundary: Before and After have different verdicts, and all between them are Untried.
type Result struct {
	Before, After int
	Untried       []int
	// Verdicts has the verdict of each release that was tested.
	Verdicts map[int]judge.Verdict
	// Contrary lists the releases before Before that already have After's verdict.
	Contrary []int
	// Rate is set for a flaky bug.
	Rate *result.Rate
}

// EndError says that an end does not have the verdict that it was said to have.
type EndError struct {
	Release   int
	Want, Got judge.Verdict
}

func (e *EndError) Error() string { return fmt.Sprintf("an end is %s, not %s", e.Got, e.Want) }

type search struct {
	Config
	Result
}

// Run searches the first release of each minor, which all lie on the main line of development,
// and then the patches of the minor in which the change falls.
func Run(ctx context.Context, config Config) (*Result, error) {
	s := &search{Config: config, Result: Result{After: len(config.Minors) - 1, Verdicts: map[int]judge.Verdict{}}}
	if s.Ahead == nil {
		s.Ahead = func([]int) {}
	}
	if err := s.confirmEnds(ctx); err != nil {
		return &s.Result, err
	}
	for {
		release, found := s.pick(s.Before, s.After)
		if !found {
			break
		}
		s.Verdicts[release] = "" // taken, for the look ahead
		s.lookAhead([2]int{s.Before, release}, [2]int{release, s.After})
		switch s.classify(ctx, release) {
		case s.Verdicts[0]:
			s.Before = release
		case s.Verdicts[s.After]:
			s.After = release
		}
		if ctx.Err() != nil {
			return &s.Result, ctx.Err()
		}
	}
	for release := s.Before + 1; release < s.After; release++ {
		s.Untried = append(s.Untried, release)
	}
	s.checkBackport(ctx)
	return &s.Result, ctx.Err()
}

func (s *search) confirmEnds(ctx context.Context) error {
	bad, good := s.After, s.Before
	if s.FindFix {
		bad, good = good, bad
	}
	s.Ahead([]int{good})
	if s.measure(ctx, bad) != judge.Bug {
		return cmp.Or[error](ctx.Err(), &EndError{Release: bad, Want: judge.Bug, Got: s.Verdicts[bad]})
	}
	s.lookAhead([2]int{s.Before, s.After})
	if s.classify(ctx, good) != judge.Fixed {
		return cmp.Or[error](ctx.Err(), &EndError{Release: good, Want: judge.Fixed, Got: s.Verdicts[good]})
	}
	return nil
}

// pick returns the untested release nearest the middle of a range, and a minor's first if there is one.
func (s *search) pick(before, after int) (release int, found bool) {
	for _, firstsOnly := range []bool{true, false} {
		var pool []int
		for i := before + 1; i < after; i++ {
			if _, tested := s.Verdicts[i]; !tested && (!firstsOnly || s.Minors[i] != s.Minors[i-1]) {
				pool = append(pool, i)
			}
		}
		if len(pool) > 0 {
			return pool[len(pool)/2], true
		}
	}
	return 0, false
}

func (s *search) lookAhead(ranges ...[2]int) {
	var next []int
	for _, r := range ranges {
		if release, found := s.pick(r[0], r[1]); found {
			next = append(next, release)
		}
	}
	if len(next) > 0 {
		s.Ahead(next)
	}
}

// checkBackport looks one minor further back when the change came in a patch release, since such
// changes go to several branches at once and the search assumes a single boundary.
func (s *search) checkBackport(ctx context.Context) {
	previous := slices.Index(s.Minors, s.Minors[s.Before]) - 1
	if _, tested := s.Verdicts[previous]; s.Minors[s.Before] == s.Minors[s.After] && previous > 0 && !tested {
		s.classify(ctx, previous)
	}
	for _, release := range slices.Sorted(maps.Keys(s.Verdicts)) {
		if release < s.Before && s.Verdicts[release] == s.Verdicts[s.After] {
			s.Contrary = append(s.Contrary, release)
		}
	}
}
