package judge

import (
	"maps"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
)

// streaks has since when each object, pod or series has matched. A `for` in `bug` must be true of the same one
// throughout: those that are down in turn, as in a rollout, are not stuck. For any other line it is nil.
type streaks map[string]time.Duration

func newStreaks(c claim, o scenario.Observation) streaks {
	if c.role != showsBug || o.For == 0 || o.Absent || o.Ever || c.takesTurns {
		return nil
	}
	return streaks{}
}

func (s streaks) note(name string, matches bool, at time.Duration) {
	if _, known := s[name]; !matches {
		delete(s, name)
	} else if !known && s != nil {
		s[name] = at
	}
}

// keepOnly ends the streaks of all but these.
func (s streaks) keepOnly(matching []string, at time.Duration) {
	maps.DeleteFunc(s, func(name string, _ time.Duration) bool { return !slices.Contains(matching, name) })
	for _, name := range matching {
		s.note(name, true, at)
	}
}

// oldest says since when so many of those that match now have matched, or is 0 if there are fewer.
func (s streaks) oldest(count int) time.Duration {
	if count = max(1, count); len(s) < count {
		return 0
	}
	return slices.Sorted(maps.Values(s))[count-1]
}
