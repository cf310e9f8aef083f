package judge

import (
	"cmp"
	"slices"
	"time"
)

// withholdIfInert takes back a verdict that rests on an object which nothing has acted on: by any line that holds
// for it, or by all of those that rule the other signature out.
func (j *Judge) withholdIfInert(outcome Outcome) Outcome {
	if !outcome.Verdict.Decided() {
		return outcome
	}
	held, ruledOut := j.other, j.bug
	if outcome.Verdict == Bug {
		held, ruledOut = j.bug, j.other
	}
	var doubts []string
	for _, l := range ruledOut.lines {
		if l.status(j.now).state != holding {
			doubts = append(doubts, l.inertDoubt(j.now))
		}
	}
	if slices.Contains(doubts, "") {
		doubts = nil
	}
	for _, l := range slices.Concat(held.lines, j.given.lines) {
		doubts = append(doubts, l.inertDoubt(j.now))
	}
	if reason := cmp.Or(doubts...); reason != "" {
		evidence := slices.Concat(held.evidence(j.now), ruledOut.explain(j.now))
		return Outcome{Verdict: Inconclusive, Reason: reason, Evidence: evidence}
	}
	return outcome
}

// inertDoubt says why the line's truth is no evidence, or is empty.
func (l *line) inertDoubt(now time.Duration) string {
	if l.status(now).state == holding {
		return l.run.inert.Doubt(l.best(now).Observation, true)
	}
	return l.run.inert.Doubt(l.Observation, false)
}
