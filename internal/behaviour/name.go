package behaviour

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/result"
)

// name tells an object from others in a way that is the same on every cluster.
type name struct {
	// object is KIND/NAME, with a * for what is random. namespace is empty for the run's own, and for a
	// cluster-wide object.
	object, namespace string
}

func (n name) String() string { return result.Place(n.object, n.namespace) }

func compareNames(a, b name) int {
	return cmp.Or(strings.Compare(a.namespace, b.namespace), strings.Compare(a.object, b.object))
}

func (n name) kind() string {
	kind, _, _ := strings.Cut(n.object, "/")
	return kind
}

// own is the name without its kind.
func (n name) own() string {
	_, own, _ := strings.Cut(n.object, "/")
	return own
}

func (n name) sameSort(other name) bool {
	return n.kind() == other.kind() && n.namespace == other.namespace
}

func keysOf[V any](m map[name]V) []name { return slices.SortedFunc(maps.Keys(m), compareNames) }

// keysOfBoth has each key once, in order.
func keysOfBoth[A, B any](a map[string]A, b map[string]B) []string {
	return sets.List(sets.KeySet(a).Union(sets.KeySet(b)))
}

func namesOf(lists ...[]name) []name {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(lists...)), compareNames))
}

// matchNames gives one name to the objects of a kind that each side calls differently, as those with random names.
func matchNames(from, to *Behaviour) {
	fromNames, toNames := from.names(), to.names()
	onlyFrom, onlyTo := keysOf(fromNames.Difference(toNames)), keysOf(toNames.Difference(fromNames))
	from.rename(patterns(onlyFrom, onlyTo))
	to.rename(patterns(onlyTo, onlyFrom))
}

// patterns has, for each name, what it has in common with the most similar of the others.
func patterns(names, others []name) map[name]name {
	found := map[name]name{}
	for _, n := range names {
		best := ""
		for _, other := range others {
			if !n.sameSort(other) {
				continue
			}
			if pattern := commonPattern(n.own(), other.own()); len(pattern) > len(best) {
				best = pattern
			}
		}
		if best != "" {
			found[n] = name{n.kind() + "/" + best, n.namespace}
		}
	}
	return found
}

// commonPattern keeps the words with which both names start and end, and has a * for the rest.
func commonPattern(a, b string) string {
	first, second := strings.Split(a, "-"), strings.Split(b, "-")
	room, head, tail := min(len(first), len(second))-1, 0, 0
	for head < room && first[head] == second[head] {
		head++
	}
	for head+tail < room && first[len(first)-1-tail] == second[len(second)-1-tail] {
		tail++
	}
	return strings.Join(slices.Concat(first[:head], []string{"*"}, first[len(first)-tail:]), "-")
}
