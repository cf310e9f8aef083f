package bisect

import (
	"context"
	"os"

	"github.com/relapse-project/relapse/internal/result"
)

// earlyRun is one that was started before the search asked for it.
type earlyRun struct {
	index  int
	answer chan result.Result
}

// startGoodEnd runs the good one of so many releases beside the bad one, since the search needs both.
// stop ends that run if the bad end has made it pointless.
func (b *bisection) startGoodEnd(ctx context.Context, releases int) (stop func()) {
	// The runs of a flaky bug are made one at a time, so that they see the same load.
	if b.runner.Width() < 2 || b.Repeat > 1 || b.runner.Reuse || releases < 2 {
		return func() {}
	}
	early := &earlyRun{answer: make(chan result.Result, 1)}
	if b.findFix {
		early.index = releases - 1
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() { early.answer <- b.runner.Run(ctx, b.job(early.index, 0)) }()
	b.goodEnd = early
	return func() {
		cancel()
		if b.goodEnd == nil {
			return
		}
		if unused := <-early.answer; unused.Reason == result.Interrupted && !unused.Saved {
			_ = os.RemoveAll(unused.Dir) // it is this command's own, and shows nothing
		}
	}
}
