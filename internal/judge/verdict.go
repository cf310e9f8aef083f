// Package judge says what a timeline shows. It is a pure fold over the entries: the same
// signatures and recording give the same verdict, during a run or long after it.
//
// docs/verdicts.md explains the rules that the comments here refer to.
package judge

import (
	"fmt"

	"github.com/relapse-project/relapse/internal/timeline"
)

// Verdict is the answer of a run.
type Verdict string

// The verdicts.
const (
	Bug          Verdict = "bug"
	Fixed        Verdict = "fixed"
	Healthy      Verdict = "healthy"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
	Error        Verdict = "error"
)

// Known says whether v is one of the verdicts.
func (v Verdict) Known() bool { return v.Decided() || v == Inconclusive || v == Skipped || v == Error }

// Decided says whether the verdict is an answer about the release.
func (v Verdict) Decided() bool { return v == Bug || v == Fixed || v == Healthy }

// Outcome is a verdict and what it rests on.
type Outcome struct {
	Verdict Verdict
	// Reason says why a verdict is not decided.
	Reason   string
	Evidence []string
	// Witness says what was watched, asked or hit, so that "nothing was seen" counts. Each item is a short clause.
	Witness []string
	// Notes says what else a reader should know of how it came about.
	Notes []string
	// Timeout is set for a bug that rests on `fixed` not holding in time.
	Timeout bool
	// IdleFault is set if it would be fixed, had something met each fault.
	IdleFault bool
	// InDoubt is set if it is not known whether fixed held, as after a gap in the recording.
	InDoubt bool
	// UnmetStep counts from 1 to the step whose wait is known not to have held, if that ended the run.
	UnmetStep int
	// Exit is the end of the user's own command, if the verdict rests on that.
	Exit *timeline.Exit
}

// Combine is rule 5 over the attempts so far: one hit is the bug, and any other answer needs all
// of them to be clean. deciding is the attempt that the outcome rests on, and more says that
// another could still change it.
func Combine(attempts []Outcome, wanted int) (outcome Outcome, deciding int, more bool) {
	deciding = len(attempts) - 1
	outcome = attempts[deciding]
	if wanted <= 1 {
		return outcome, deciding, false
	}
	note := fmt.Sprintf("attempt %d of %d", len(attempts), wanted)
	if outcome.Verdict == Bug || outcome.Verdict == Error || outcome.Verdict == Skipped {
		outcome.Evidence = append(outcome.Evidence, "seen in "+note)
		return outcome, deciding, false
	}
	more = len(attempts) < wanted
	for i, attempt := range attempts {
		if !attempt.Verdict.Decided() {
			attempt.Reason = fmt.Sprintf("attempt %d of %d: %s", i+1, wanted, attempt.Reason)
			return attempt, i, more
		}
	}
	if more {
		return Outcome{Verdict: Inconclusive, Reason: "stopped after " + note}, deciding, true
	}
	outcome.Evidence = append(outcome.Evidence, fmt.Sprintf("all %d attempts were clean", wanted))
	return outcome, deciding, false
}

// CombineSaved is rule 5 for a saved run, which has only one of its attempts. again is the outcome of
// that one now. The run made so many attempts, and had that verdict.
func CombineSaved(again Outcome, wanted, made int, verdict Verdict) Outcome {
	clean := again.Verdict == Fixed || again.Verdict == Healthy
	if clean && wanted > 1 && (made < wanted || verdict != again.Verdict) {
		reason := fmt.Sprintf("%s takes %d clean attempts, which the run did not have", again.Verdict, wanted)
		return Outcome{Verdict: Inconclusive, Reason: reason, Notes: again.Notes}
	}
	if made > 1 {
		again.Notes = append(again.Notes, "only the attempt that decided was saved, and so judged again")
	}
	return again
}

// Span is neighbouring releases with one verdict.
type Span struct {
	First, Last string
	Verdict     Verdict
}

// Releases names the span's releases.
func (s Span) Releases() string {
	if s.First == s.Last {
		return s.First
	}
	return s.First + " to " + s.Last
}

// Extend adds the next release to spans.
func Extend(spans []Span, release string, verdict Verdict) []Span {
	if last := len(spans) - 1; last >= 0 && spans[last].Verdict == verdict {
		spans[last].Last = release
		return spans
	}
	return append(spans, Span{release, release, verdict})
}
