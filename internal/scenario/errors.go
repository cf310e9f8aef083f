package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in a scenario or one of its manifests.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Suggest ends a message about an unknown word with the nearest known one, or else with all of them.
func Suggest(word string, known []string) string {
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case strings.Join(known, "") == "":
		return "; there are none"
	case len(known) > 24:
		return ""
	}
	return "; the choices are " + strings.Join(known, ", ")
}

// SuggestKey is Suggest for the keys of a map.
func SuggestKey[V any](word string, known map[string]V) string {
	return Suggest(word, slices.Sorted(maps.Keys(known)))
}
