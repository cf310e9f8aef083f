package record

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/timeline"
)

// retryPause is the wait before a lost source is tried again.
const retryPause = 200 * time.Millisecond

// source is something that is listened to.
type source interface {
	// listen records until it loses the source, and says why. It calls ready once it is listening.
	listen(ctx context.Context, ready func()) error
	// sync returns once all that happened before the call is recorded.
	sync(ctx context.Context) error
}

// feed is a source, and whether there is a gap in it.
type feed struct {
	source
	name timeline.Source
	out  *timeline.Writer

	mu   sync.Mutex
	lost bool
	// listening is false from when listen fails until it is ready again.
	listening atomic.Bool
}

func (f *feed) setLost(reason error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lost == (reason != nil) {
		return
	}
	gap := timeline.Gap{Source: f.name, Closed: reason == nil}
	if f.lost = reason != nil; f.lost {
		gap.Reason, gap.Vacant = reason.Error(), isVacancy(reason)
	}
	f.out.Add(timeline.Entry{Gap: &gap})
}

func (f *feed) isLost() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lost
}

// run listens until ctx ends, and again after each loss. first gets the outcome of the first try.
// The cluster's clock does not jump during a try.
func (f *feed) run(ctx context.Context, c *clock.Clock, first chan<- error) {
	report := func(err error) {
		f.listening.Store(err == nil)
		f.setLost(err)
		select {
		case first <- err:
		default:
		}
	}
	for release := c.Hold(); ; {
		err := f.listen(ctx, func() {
			report(nil)
			release()
		})
		release()
		if ctx.Err() != nil {
			return
		}
		release = c.Hold()
		report(err)
		if c.Sleep(ctx, retryPause) != nil {
			release()
			return
		}
	}
}

// catchUp is sync, tried until ctx ends, on a feed that is listening.
func (f *feed) catchUp(ctx context.Context) error {
	return kube.Poll(ctx, retryPause/4, func() error {
		if err := f.sync(ctx); err != nil || f.listening.Load() {
			return err
		}
		return errors.New("it is not listening")
	})
}
