package interrupt

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

func TestOnlyWorkWithSomethingToCleanUpIsWaitedFor(t *testing.T) {
	for mustFinish, want := range map[bool]error{false: context.Canceled, true: io.EOF} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			assert.Equal(t, want, Run(ctx, func(ctx context.Context) error {
				if mustFinish {
					MustFinish(ctx)
				}
				cancel()
				time.Sleep(time.Minute)
				return io.EOF
			}))
			time.Sleep(time.Hour) // for the work that was left behind
		})
	}
}
