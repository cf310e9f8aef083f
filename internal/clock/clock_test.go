package clock

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
)

// container answers as a tracer does.
type container struct {
	mu    sync.Mutex
	state protocol.ClockState
	// restless runs something between any two requests.
	restless bool
	jumps    []time.Duration
}

func (c *container) Exec(_ context.Context, streams machines.Streams, _ ...string) (int, error) {
	for requests := json.NewDecoder(streams.Stdin); ; {
		var request protocol.ClockRequest
		if requests.Decode(&request) != nil {
			return 0, nil
		}
		if request.AwaitIdle > 0 { // simulated time stands still while anybody waits for a mutex, as for the others
			time.Sleep(time.Millisecond)
		}
		_ = json.NewEncoder(streams.Stdout).Encode(c.answer(request))
	}
}

func (c *container) answer(request protocol.ClockRequest) protocol.ClockState {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.restless {
		c.state.Activity++
	}
	if request.Set != nil && (request.IfActivity == nil || *request.IfActivity == c.state.Activity) {
		c.jumps = append(c.jumps, request.Set.Skipped-c.state.Skipped)
		c.state.ClockOffsets = *request.Set
	}
	return c.state
}

func (c *container) change(edit func(*protocol.ClockState)) protocol.ClockState {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.state)
	return c.state
}

func (c *container) offsets() protocol.ClockOffsets {
	return c.change(func(*protocol.ClockState) {}).ClockOffsets
}

func idle() *container { return &container{state: protocol.ClockState{Room: time.Hour}} }

// onClock runs a test, which has a hold, in time that is simulated. The containers are called a, b and so on.
func onClock(t *testing.T, test func(*testing.T, *Clock), containers ...*container) {
	synctest.Test(t, func(t *testing.T) {
		c := New(t.Context(), time.Minute)
		defer time.Sleep(time.Second) // for the last answers
		defer c.Close()
		defer c.Hold()()
		for i, one := range containers {
			_, err := c.Add(t.Context(), string(rune('a'+i)), one)
			assert.NilError(t, err)
		}
		test(t, c)
	})
}

func TestASleepIsSkippedOnEveryContainerAndEndsOnTime(t *testing.T) {
	a, b := idle(), idle()
	onClock(t, func(t *testing.T, c *Clock) {
		began := c.Now()
		assert.NilError(t, c.Sleep(t.Context(), time.Minute))
		assert.Assert(t, c.Since(began) >= time.Minute && c.Since(began) < time.Minute+10*time.Millisecond, c.Since(began))
		assert.Assert(t, c.Skipped() > 59*time.Second)
		assert.Equal(t, a.offsets().Skipped, c.Skipped())
		assert.Equal(t, b.offsets().Skipped, c.Skipped())
	}, a, b)
}

func TestNothingIsSkippedWhileAnybodyHasWork(t *testing.T) {
	busy := func() *container { return &container{state: protocol.ClockState{Busy: "yes had work to do"}} }
	restless := func() *container { return &container{state: idle().state, restless: true} }
	for name, test := range map[string]struct {
		containers []*container
		hold, want string
	}{
		"a hold":               {containers: []*container{idle()}, hold: "a step", want: "a step"},
		"one of two is busy":   {containers: []*container{idle(), busy()}, want: "on b, yes had work to do"},
		"it is idle no longer": {containers: []*container{restless()}},
		"one of two has run":   {containers: []*container{idle(), restless()}},
	} {
		t.Run(name, func(t *testing.T) {
			onClock(t, func(t *testing.T, c *Clock) {
				if test.hold != "" {
					defer c.HoldFor(test.hold)()
				}
				assert.NilError(t, c.Sleep(t.Context(), time.Second))
				assert.Equal(t, c.Skipped(), time.Duration(0))
				assert.Assert(t, test.want == "" || c.Delays()[test.want] > 900*time.Millisecond, c.Delays())
			}, test.containers...)
		})
	}
}

func TestNoJumpGoesPastATimerOrFarAfterAChange(t *testing.T) {
	for want, stir := range map[time.Duration]bool{300 * time.Millisecond: false, shortJump: true} {
		a := &container{state: protocol.ClockState{Room: 300 * time.Millisecond}}
		onClock(t, func(t *testing.T, c *Clock) {
			if stir {
				c.Stir()
			}
			assert.NilError(t, c.Sleep(t.Context(), 2*time.Second))
			assert.Equal(t, slices.Max(a.jumps), want)
		}, a)
	}
}

func TestAContainerCatchesUpAfterAPauseAndKeepsItsSkew(t *testing.T) {
	a, b := idle(), idle()
	onClock(t, func(t *testing.T, c *Clock) {
		member := c.Member("b")
		_, err := member.AddSkew(t.Context(), -time.Hour)
		assert.NilError(t, err)
		member.Leave(false)
		assert.NilError(t, c.Sleep(t.Context(), time.Minute))
		assert.Equal(t, b.offsets().Skipped, time.Duration(0))
		assert.NilError(t, member.Return(t.Context()))
		assert.Equal(t, b.offsets(), protocol.ClockOffsets{Skipped: c.Skipped(), Skew: -time.Hour})
		assert.Equal(t, a.offsets(), protocol.ClockOffsets{Skipped: c.Skipped()})
		assert.Equal(t, c.Behind(), time.Hour)
	}, a, b)
}

func TestAProcessWithoutTheClockEndsTheRun(t *testing.T) {
	a := idle()
	onClock(t, func(t *testing.T, c *Clock) {
		assert.Assert(t, c.Check(t.Context()) == nil)
		ctx, stop := c.Guard(t.Context())
		defer stop()
		a.change(func(state *protocol.ClockState) { state.Lost = "old could not be given the clock" })
		lost, _ := errors.AsType[*LostError](c.Sleep(ctx, time.Hour))
		assert.DeepEqual(t, lost, &LostError{"on a, old could not be given the clock"})
		assert.DeepEqual(t, c.Check(t.Context()), lost)
	}, a)
}
