//go:build linux

package node

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

func TestSlowdownIgnoresBursts(t *testing.T) {
	for _, test := range []struct {
		tries []time.Duration
		want  float64
	}{
		{[]time.Duration{1}, 1},
		{[]time.Duration{30, 2}, 2},
		{[]time.Duration{30, 12, 20}, 12},
	} {
		left := test.tries
		got := slowdown(func() time.Duration {
			took := left[0] * nominalWork
			left = left[1:]
			return took
		})
		assert.Equal(t, got, test.want)
		assert.Equal(t, len(left), 0)
	}
}

// BenchmarkWork gives the figure for nominalWork.
func BenchmarkWork(b *testing.B) {
	for b.Loop() {
		timeWork()
	}
}
