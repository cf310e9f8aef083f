package hunt

import (
	"cmp"
	"fmt"
	"slices"
)

func byCandidate(attempts []Attempt) map[string]Attempt {
	all := map[string]Attempt{}
	for _, attempt := range attempts {
		all[attempt.Candidate.String()] = attempt
	}
	return all
}

// Inherit marks the attempts of another build of relapse as ones to make again. Its findings stand.
// anyBug says that it called an attempt dismissed even if that gave bug.
func Inherit(attempts []Attempt, anyBug bool) {
	for i, attempt := range attempts {
		attempts[i].Inherited = attempt.Fate != Found && attempt.Fate != Merged
		if anyBug && attempt.Fate == Dismissed {
			attempts[i].Fate = Unconfirmed
		}
	}
}

// Remaining lists what is left of a plan: first what gave bug and is still open, then what is new, and last
// what another build has tried.
func Remaining(plan []Candidate, attempts []Attempt) []Candidate {
	var open, fresh, inherited []Candidate
	made := byCandidate(attempts)
	for _, candidate := range plan {
		switch attempt, tried := made[candidate.String()]; {
		case !tried:
			fresh = append(fresh, candidate)
		case attempt.Fate == Unconfirmed && (attempt.CutShort || attempt.Inherited):
			open = append(open, candidate)
		case attempt.Inherited:
			inherited = append(inherited, candidate)
		}
	}
	return slices.Concat(open, fresh, inherited)
}

// Enter adds an attempt, in the place of an earlier one at its candidate. A miss does not undo a run that gave bug.
func Enter(attempts []Attempt, attempt Attempt) []Attempt {
	at := slices.IndexFunc(attempts, func(old Attempt) bool {
		return old.Candidate.String() == attempt.Candidate.String()
	})
	if at < 0 {
		return append(attempts, attempt)
	}
	if old := attempts[at]; old.CutShort && !old.Inherited &&
		slices.Contains([]Fate{Survived, Dismissed, Untested}, attempt.Fate) {
		attempt.Fate, attempt.Why = Unconfirmed, "it did not show again when the hunt went on"
	}
	attempts[at] = attempt
	return attempts
}

// Coverage says, by sort of fault, how many candidates got an answer and how many were not reached.
// untried also has each candidate that got no answer.
func Coverage(plan []Candidate, attempts []Attempt) (tried, untried []string) {
	var kinds, unanswered []string
	planned, answered, left := map[string]int{}, map[string]int{}, map[string]int{}
	made := byCandidate(attempts)
	for _, candidate := range plan {
		kind := candidate.Kind()
		if planned[kind] == 0 {
			kinds = append(kinds, kind)
		}
		planned[kind]++
		switch attempt, begun := made[candidate.String()]; {
		case !begun || attempt.Inherited:
			left[kind]++
		case attempt.Fate == Untested:
			unanswered = append(unanswered, fmt.Sprintf("%s: %s", candidate, attempt.Why))
		case attempt.Fate != Unconfirmed:
			answered[kind]++
		}
	}
	tried, untried = []string{}, []string{}
	for _, kind := range kinds {
		if n := answered[kind]; n > 0 {
			tried = append(tried, fmt.Sprintf(cmp.Or(covered[Cause(kind)], kind+": %d of %d"), n, planned[kind]))
		}
		if n := left[kind]; n > 0 {
			untried = append(untried, fmt.Sprintf("%s: %d of %d", kind, n, planned[kind]))
		}
	}
	return tried, append(untried, unanswered...)
}
