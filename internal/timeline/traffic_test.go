package timeline

import (
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// tallyOf takes a letter for each request: . is answered, x fails, and u is a readiness path's no.
func tallyOf(requests string, since time.Duration) *Tally {
	const interval = 75 * time.Millisecond
	var tally Tally
	for i, letter := range requests {
		entry := Traffic{Until: time.Duration(i) * interval, Requests: 1, Interval: interval}
		if letter != '.' {
			entry.Failures = []Failure{{At: entry.Until, Unready: letter == 'u'}}
		}
		tally.Add(&entry, since)
	}
	return &tally
}

func TestOutages(t *testing.T) {
	const calm = "................"
	for name, c := range map[string]struct {
		requests, want string
		since          time.Duration
	}{
		"none":                   {calm, "0 failed, 0 outages, 0s, true", 0},
		"no request":             {"", "0 failed, 0 outages, 0s, false", 0},
		"one request":            {".x" + calm, "1 failed, 1 outages, 75ms, true", 0},
		"one bad pod of several": {"x..x...x.x" + calm, "4 failed, 1 outages, 750ms, true", 0},
		"two":                    {"xx" + calm + "xxxx" + calm, "6 failed, 2 outages, 300ms, true", 0},
		"under way":              {calm + "xxxx.", "4 failed, 1 outages, 300ms, false", 0},
		"a server that ends":     {"uuuu" + calm, "0 failed, 0 outages, 0s, true", 0},
		"and then refuses":       {"uuux" + calm, "4 failed, 1 outages, 300ms, true", 0},
		"unready for long":       {"uuuuuuuuuuuuuuuuuuuuuuuuuuuu" + calm, "28 failed, 1 outages, 2.1s, true", 0},
		"since":                  {"xx" + calm + "x" + calm, "1 failed, 1 outages, 75ms, true", time.Second},
	} {
		tally := tallyOf(c.requests, c.since)
		failed, longest := Sum(tally.Outages())
		got := fmt.Sprintf("%d failed, %d outages, %s, %t", failed, len(tally.Outages()), longest.Length(), tally.Answering())
		assert.Check(t, cmp.Equal(got, c.want), name)
	}
}
