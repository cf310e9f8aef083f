// Package judge says what a timeline shows. It is a pure fold over the entries: the same
// signatures and recording give the same verdict, during a run or long after it.
//
// docs/verdicts.md explains the five rules that the comments here refer to.
package judge

import "fmt"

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
}

// Combine is rule 5 over the attempts so far: one hit is the bug, and any other answer needs all
// of them to be clean. more says that another attempt could still change the outcome.
func Combine(attempts []Outcome, wanted int) (outcome Outcome, more bool) {
	outcome = attempts[len(attempts)-1]
	if wanted <= 1 {
		return outcome, false
	}
	note := fmt.Sprintf("attempt %d of %d", len(attempts), wanted)
	if outcome.Verdict == Bug || outcome.Verdict == Error || outcome.Verdict == Skipped {
		outcome.Evidence = append(outcome.Evidence, "seen in "+note)
		return outcome, false
	}
	more = len(attempts) < wanted
	for i, attempt := range attempts {
		if !attempt.Verdict.Decided() {
			attempt.Reason = fmt.Sprintf("attempt %d of %d: %s", i+1, wanted, attempt.Reason)
			return attempt, more
		}
	}
	if more {
		return Outcome{Verdict: Inconclusive, Reason: "stopped after " + note}, true
	}
	outcome.Evidence = append(outcome.Evidence, fmt.Sprintf("all %d attempts were clean", wanted))
	return outcome, false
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
