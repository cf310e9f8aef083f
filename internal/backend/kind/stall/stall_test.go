package stall

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

func TestWait(t *testing.T) {
	const limit = time.Minute
	for name, test := range map[string]struct {
		// milestone is what has been reached after so long.
		milestone func(time.Duration) int
		work      time.Duration
		want      string
	}{
		"slow and steady": {func(d time.Duration) int { return int(d / (50 * time.Second)) }, 15 * limit, ""},
		"stuck":           {func(d time.Duration) int { return min(3, int(d/time.Second)) }, 2 * limit, "no progress for 1m"},
		"a crash loop":    {func(d time.Duration) int { return int(d/(6*time.Second)) % 2 }, 2 * limit, "no progress"},
		"endless news":    {func(d time.Duration) int { return int(d) }, 30 * limit, "not done after 20m"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				look := func(context.Context) []string { return []string{fmt.Sprint(test.milestone(time.Since(began)))} }
				err := Wait(t.Context(), limit, look, func(ctx context.Context) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-time.After(test.work):
						return nil
					}
				})
				if test.want == "" {
					assert.NilError(t, err)
				} else {
					assert.ErrorContains(t, err, test.want)
				}
			})
		})
	}
}
