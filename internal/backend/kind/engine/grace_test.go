package engine

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

func TestCreatingOutlastsAnInterruptionButEnds(t *testing.T) {
	for interruptAfter, want := range map[time.Duration]time.Duration{
		time.Second: time.Second + createGrace, time.Hour: 2 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			parent, interrupt := context.WithTimeout(t.Context(), interruptAfter)
			defer interrupt()
			ctx, done := new(Engine).Creating(parent)
			defer done()
			<-ctx.Done()
			assert.Equal(t, time.Since(start), want)
		})
	}
}
