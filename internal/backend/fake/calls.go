package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Call is the Nth call of a Name, counted from 1. Unlike a place among all calls, that does not
// depend on the order in which goroutines get their turn.
type Call struct {
	// Name is a method, such as "Create" or "worker Stop", a command, such as "worker echo a", or a
	// request, such as "GET /api/v1" or "WATCH /api/v1/events".
	Name string
	N    int
}

// ErrInjected is the failure that a test has asked for.
var ErrInjected = errors.New("injected failure")

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// call comes before all that a real backend could fail at.
func (b *Backend) call(ctx context.Context, name string) error {
	sleep(ctx, time.Millisecond)
	b.mu.Lock()
	b.counts[name]++
	call := Call{name, b.counts[name]}
	b.calls = append(b.calls, call)
	b.mu.Unlock()
	if b.Intercept != nil {
		if err := b.Intercept(ctx, call); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Calls lists the calls so far.
func (b *Backend) Calls() []Call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls)
}

// FailAt returns an Intercept that fails one call.
func FailAt(at Call, err error) func(context.Context, Call) error {
	return func(_ context.Context, call Call) error {
		if call == at {
			return err
		}
		return nil
	}
}

// Mishap is what Sweep does at a call.
type Mishap string

// The mishaps.
const (
	// None is for the first run, which finds out what the calls are.
	None Mishap = "none"
	// Fail fails the call, and Unavailable does that as an overloaded API server would.
	Fail        Mishap = "fail"
	Unavailable Mishap = "unavailable"
	// FailFrom fails the call and all that follow, as when the engine has gone.
	FailFrom Mishap = "fail-from"
	// Cancel ends the context, as an interrupt does.
	Cancel Mishap = "cancel"
)

// Round is one run of a sweep.
type Round struct {
	*Backend
	Mishap Mishap
	At     Call
}

// Sweep runs test once undisturbed, and then once for each mishap at each call that it made.
// Each run has a bubble and a backend of its own.
func Sweep(t *testing.T, mishaps []Mishap, test func(ctx context.Context, t *testing.T, round Round)) {
	t.Helper()
	calls := runRound(t, Round{Mishap: None}, test)
	if len(calls) == 0 && !t.Failed() {
		t.Fatal("there is no call to disturb")
	}
	for _, mishap := range mishaps {
		for _, call := range calls {
			t.Run(fmt.Sprintf("%s %.70s %d", mishap, call.Name, call.N), func(t *testing.T) {
				runRound(t, Round{Mishap: mishap, At: call}, test)
			})
		}
	}
}

func runRound(t *testing.T, round Round, test func(context.Context, *testing.T, Round)) []Call {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var reached atomic.Bool
		round.Backend = New(t)
		round.Intercept = func(_ context.Context, call Call) error {
			if call != round.At && (round.Mishap != FailFrom || !reached.Load()) {
				return nil
			}
			reached.Store(true)
			switch round.Mishap {
			case Cancel:
				cancel()
				return nil
			case Unavailable:
				return apierrors.NewServiceUnavailable(ErrInjected.Error())
			default:
				return ErrInjected
			}
		}
		test(ctx, t, round)
	})
	return round.Calls()
}
