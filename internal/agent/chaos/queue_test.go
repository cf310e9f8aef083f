//go:build linux

package chaos

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

func TestABucketKeepsItsRate(t *testing.T) {
	start, b := time.Unix(1000, 0), bucket{bitsPerSecond: 800_000}
	sent := 0
	// Ten times the rate is offered, for ten seconds.
	for now := start; now.Sub(start) < 10*time.Second; now = now.Add(time.Millisecond) {
		if due, fits := b.admit(now, 1000); fits && due.Sub(start) <= 10*time.Second {
			assert.Assert(t, due.Sub(now) <= maxBacklog+10*time.Millisecond)
			sent += 1000
		}
	}
	assert.Equal(t, sent, 1_000_000+16_000)
}
