package behaviour

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/result"
)

// Findings is what one round of runs showed.
type Findings struct {
	// Differences has the most serious first.
	Differences            []Difference
	Broken, Tried, Untried []string
	// Doubt says why it is no pass if nothing differs.
	Doubt string
	// Traffic has the figures of each Service, along Stages.
	Traffic []result.Traffic
	Stages  []result.Stage
	// names has every object of the round.
	names sets.Set[name]
	// hints are signs of what is no difference, such as a reworded warning, the most telling first.
	hints []*sign
}

// Settled is what two rounds show together.
type Settled struct {
	Confirmed []Difference
	// Once has what only one round showed, and Failures those of them in which something did not work.
	Once, Failures []result.Difference
	// Varying has the fields that get another value in each run, such as a random password.
	Varying []result.Difference
}

// Settle sorts the differences of a round by whether another round showed them too.
func (f Findings) Settle(again Findings) (s Settled) {
	matched := map[int]bool{}
	once := func(d Difference) {
		if s.Once = append(s.Once, d.Difference); d.failure {
			s.Failures = append(s.Failures, d.Difference)
		}
	}
	for _, d := range f.Differences {
		at := -1
		for i, other := range again.Differences {
			if d.What != other.What || d.detail != other.detail || d.Normal != other.Normal {
				continue
			}
			// An object that each round has under a name of its own has a random one.
			random := !again.names.Has(d.name) && !f.names.Has(other.name) && d.name.sameSort(other.name)
			if d.name == other.name || random {
				if matched[i] = true; at < 0 || d.repeats(other) {
					at = i
				}
			}
		}
		switch {
		case at < 0:
			once(d)
		case d.repeats(again.Differences[at]):
			s.Confirmed = append(s.Confirmed, d)
		default:
			s.Varying = append(s.Varying, d.Difference)
		}
	}
	for i, d := range again.Differences {
		if !matched[i] {
			once(d)
		}
	}
	return s
}

// repeats says whether a field's values follow from the release. A counter in a status may be the same twice
// by chance, so one side is enough only for a manifest's field, or for one that is not set.
func (d Difference) repeats(other Difference) bool {
	if d.values == nil || other.values == nil || *d.values == *other.values {
		return true
	}
	return slices.ContainsFunc([]int{0, 1}, func(i int) bool {
		return d.values[i] == other.values[i] && (d.written || d.values[i] == "")
	})
}

// WithoutNormal drops the differences that any application would show, and counts them.
func (f Findings) WithoutNormal() (rest Findings, dropped int) {
	rest = f
	rest.Differences = slices.DeleteFunc(slices.Clone(f.Differences), func(d Difference) bool { return d.Normal })
	return rest, len(f.Differences) - len(rest.Differences)
}
