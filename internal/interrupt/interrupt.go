// Package interrupt tells a command that may simply end on a signal from one that must clean up first.
//
// Reading input cannot be cancelled: the libraries that parse and render it take no context. So a command that has
// started nothing is abandoned, and only one that has is waited for.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

type key struct{}

// grace is time enough to finish writing a small file.
const grace = 200 * time.Millisecond

// Run returns what work does. If ctx ends first, it returns ctx's error without waiting, unless work has called
// MustFinish.
// The process must then end.
func Run(ctx context.Context, work func(context.Context) error) error {
	var mustFinish atomic.Bool
	done := make(chan error, 1)
	go func() { done <- work(context.WithValue(ctx, key{}, &mustFinish)) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
	}
	if mustFinish.Load() {
		return <-done
	}
	return ctx.Err()
}

// MustFinish says that from now on the work under ctx may have something to clean up.
func MustFinish(ctx context.Context) {
	if flag, found := ctx.Value(key{}).(*atomic.Bool); found {
		flag.Store(true)
	}
}

// received is the cause of a context that a signal has ended.
type received struct{ signal syscall.Signal }

func (r received) Error() string { return r.signal.String() + " signal received" }
func (r received) Unwrap() error { return context.Canceled }

// Notify returns a context that ends on the first of the signals. Later ones do nothing, until stop is called.
func Notify(parent context.Context, signals ...os.Signal) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, signals...)
	go func() {
		select {
		case first := <-arrived:
			cancel(received{first.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel(nil)
		signal.Stop(arrived)
	}
}

// Signal is the one that has ended ctx, or else SIGTERM.
func Signal(ctx context.Context) syscall.Signal {
	if cause, found := errors.AsType[received](context.Cause(ctx)); found {
		return cause.signal
	}
	return syscall.SIGTERM
}
