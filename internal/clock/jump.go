package clock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

const (
	// longJump is half of the shortest timeout that a probe can have. So one that starts at the very moment of a jump
	// still has time.
	longJump = 500 * time.Millisecond
	// shortJump is the period of Kubernetes' quickest loops. It is the limit for settleTime after a Stir.
	shortJump, settleTime = 100 * time.Millisecond, 3 * time.Second
	// leastJump is about what a jump costs.
	leastJump = 3 * time.Millisecond
	// idleWait is how long a container looks for an idle moment before it says what keeps it busy.
	idleWait = 200 * time.Millisecond
)

func (c *Clock) skipIdleTime() {
	for c.life.Err() == nil {
		c.mu.Lock()
		members, free := c.present(), c.isFree()
		c.mu.Unlock()
		if !free || len(members) == 0 {
			select {
			case <-c.mayJump:
			case <-c.life.Done():
			}
			continue
		}
		began := time.Now()
		states, err := askAll(c.life, members, func(int) protocol.ClockRequest {
			return protocol.ClockRequest{AwaitIdle: idleWait}
		})
		c.mu.Lock()
		var pause time.Duration
		if at := slices.IndexFunc(states, isBusy); err == nil && at >= 0 {
			c.delays[fmt.Sprintf("on %s, %s", members[at].name, states[at].Busy)] += time.Since(began)
		} else if err == nil && c.isFree() && slices.Equal(members, c.present()) {
			pause = c.jump(members, states)
		}
		c.mu.Unlock()
		time.Sleep(pause)
	}
}

func isBusy(state protocol.ClockState) bool { return state.Busy != "" }

func (c *Clock) isFree() bool { return c.holds == 0 && len(c.sleepers) > 0 }

func (c *Clock) present() []*Member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *Member) bool { return m.away })
}

// jump moves the clock of members that have just been idle, if they still are. If a timer is too near to be worth a
// jump, it returns how long that takes.
func (c *Clock) jump(members []*Member, idle []protocol.ClockState) (pause time.Duration) {
	length := c.room(idle)
	if length < leastJump {
		return max(length, time.Millisecond)
	}
	// One that was idle may have been given work by another that was not yet. A lone member checks that as it jumps.
	if len(members) > 1 {
		still, err := askAll(c.life, members, func(int) protocol.ClockRequest { return protocol.ClockRequest{} })
		unchanged := func(a, b protocol.ClockState) bool { return !isBusy(b) && a.Activity == b.Activity }
		if err != nil || !slices.EqualFunc(idle, still, unchanged) {
			return 0
		}
	}
	after, err := askAll(c.life, members, func(i int) protocol.ClockRequest {
		request := protocol.ClockRequest{
			Set: &protocol.ClockOffsets{Skipped: c.skipped + length, Skew: members[i].skew},
		}
		if len(members) == 1 {
			request.IfActivity = &idle[i].Activity
		}
		return request
	})
	if err != nil || after[0].Skipped == c.skipped {
		return 0
	}
	c.skipped += length
	for s := range c.sleepers {
		left := s.left(c.skipped)
		if s.timer.Reset(left); left <= 0 {
			c.awaken(s) // at once, so that no further jump comes before it has had its turn
		}
	}
	return 0
}

func (s *sleeper) left(skipped time.Duration) time.Duration {
	return min(time.Until(s.until)-skipped, time.Until(s.latest))
}

// room is how far the clock may jump: not past a timer of the user's programs, or of relapse.
func (c *Clock) room(idle []protocol.ClockState) time.Duration {
	room := longJump
	if time.Since(c.stirred)+c.skipped < settleTime {
		room = shortJump
	}
	for _, state := range idle {
		room = min(room, state.Room)
	}
	for s := range c.sleepers {
		if s.left(c.skipped) <= 0 {
			return 0
		}
		room = min(room, time.Until(s.until)-c.skipped)
	}
	return room
}

func askAll(
	ctx context.Context, members []*Member, request func(i int) protocol.ClockRequest,
) ([]protocol.ClockState, error) {
	states, errs := make([]protocol.ClockState, len(members)), make([]error, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { states[i], errs[i] = m.ask(ctx, request(i)) })
	}
	asking.Wait()
	return states, cmp.Or(errs...)
}

// Check returns nil if every process has been on the clock so far.
func (c *Clock) Check(ctx context.Context) *LostError {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	members := c.present()
	c.mu.Unlock()
	// A failure ends life.
	_, _ = askAll(ctx, members, func(int) protocol.ClockRequest { return protocol.ClockRequest{} })
	lost, _ := errors.AsType[*LostError](context.Cause(c.life))
	return lost
}
