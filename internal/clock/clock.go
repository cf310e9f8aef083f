// Package clock is the time of a cluster whose containers share a clock of their own. It jumps forward while they are
// idle and relapse only waits.
//
// Whoever works with such a cluster has a Hold, and waits with Sleep or Rest. A nil *Clock is the host's clock.
package clock

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Clock is one cluster's.
type Clock struct {
	// life ends with Close, or with the reason why the clock is lost.
	life    context.Context //nolint:containedctx // the containers are kept in step between all calls
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// patience is how long a container may take to answer.
	patience time.Duration
	// mayJump is nudged whenever a hold ends.
	mayJump chan struct{}

	// mu is held during a jump, so nobody reads the time or starts work half way through one.
	mu       sync.Mutex
	skipped  time.Duration
	behind   time.Duration
	members  []*Member
	holds    int
	sleepers map[*sleeper]bool
	// stirred is when the cluster was last seen to change something.
	stirred time.Time
	// delays has how long each reason has kept the clock at real speed, without those of obstacles.
	delays    map[string]time.Duration
	obstacles map[*obstacle]bool
}

// obstacle is a hold that a user should know of.
type obstacle struct {
	reason string
	since  time.Time
}

// sleeper has given up its hold until its timer fires.
type sleeper struct {
	// until is by the cluster's clock, and latest by the host's.
	until, latest time.Time
	timer         *time.Timer
}

// New returns a clock with no members. Close it.
func New(ctx context.Context, patience time.Duration) *Clock {
	c := &Clock{
		patience: patience, mayJump: make(chan struct{}, 1),
		sleepers: map[*sleeper]bool{}, delays: map[string]time.Duration{}, obstacles: map[*obstacle]bool{},
	}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	c.running.Go(c.skipIdleTime)
	return c
}

// Close ends the jumps. The containers keep the time that they have.
func (c *Clock) Close() {
	if c != nil {
		c.end(nil)
		c.running.Wait()
	}
}

// Now is the cluster's time.
func (c *Clock) Now() time.Time {
	skipped := c.Skipped()
	return time.Now().Add(skipped)
}

// Since is time.Since for a time from Now.
func (c *Clock) Since(then time.Time) time.Duration { return c.Now().Sub(then) }

// Skipped is the sum of all jumps.
func (c *Clock) Skipped() time.Duration {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.skipped
}

// Behind is the most that a member's wall clock has been set back.
func (c *Clock) Behind() time.Duration {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.behind
}

// Hold keeps the clock from jumping until release is called, which may be done more than once.
func (c *Clock) Hold() (release func()) { return c.HoldFor("") }

// HoldFor is a Hold for something that lasts, and cannot follow a jump. Delays has the reason.
func (c *Clock) HoldFor(reason string) (release func()) {
	if c == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holds++
	o := &obstacle{reason, time.Now()}
	// One that goes on beside another for the same reason would be counted twice.
	if reason != "" && !slices.ContainsFunc(slices.Collect(maps.Keys(c.obstacles)), o.sameReason) {
		c.obstacles[o] = true
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.obstacles[o] {
			c.delays[reason] += time.Since(o.since)
			delete(c.obstacles, o)
		}
		c.letGo()
	})
}

func (o *obstacle) sameReason(other *obstacle) bool { return o.reason == other.reason }

func (c *Clock) letGo() {
	c.holds--
	select {
	case c.mayJump <- struct{}{}:
	default:
	}
}

// Delays says for how long each reason has kept the clock at real speed.
func (c *Clock) Delays() map[string]time.Duration {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delays := maps.Clone(c.delays)
	for o := range c.obstacles {
		delays[o.reason] += time.Since(o.since)
	}
	return delays
}

// Sleep waits for so long by the cluster's clock. The caller has a hold, which does not count meanwhile.
func (c *Clock) Sleep(ctx context.Context, length time.Duration) error {
	return c.Rest(ctx, length, length, nil)
}

// Rest is Sleep that ends once onHost has passed on the host or inCluster in the cluster, or when wake fires.
func (c *Clock) Rest(ctx context.Context, onHost, inCluster time.Duration, wake <-chan struct{}) error {
	s := &sleeper{latest: time.Now().Add(onHost), timer: time.NewTimer(min(onHost, inCluster))}
	defer s.timer.Stop()
	if c != nil {
		c.mu.Lock()
		s.until, c.sleepers[s] = time.Now().Add(c.skipped+inCluster), true
		c.letGo()
		c.mu.Unlock()
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.awaken(s)
		}()
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-wake:
	case <-s.timer.C:
	}
	return nil
}

// awaken gives a sleeper its hold back, if that has not been done yet.
func (c *Clock) awaken(s *sleeper) {
	if c.sleepers[s] {
		delete(c.sleepers, s)
		c.holds++
	}
}

// Stir says that the cluster has just changed something. More is likely to follow, so the next jumps are short.
func (c *Clock) Stir() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stirred = time.Now().Add(c.skipped)
	}
}

// LostError says that a container or a process is not on the clock, so that its times do not fit the others'.
type LostError struct{ Reason string }

func (e *LostError) Error() string { return "the cluster's clock could not be kept: " + e.Reason }

// Guard returns a context that ends with a *LostError if the clock is lost.
func (c *Clock) Guard(ctx context.Context) (guarded context.Context, stop func()) {
	if c == nil {
		return ctx, func() {}
	}
	guarded, cancel := context.WithCancelCause(ctx)
	unwatch := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return guarded, func() {
		unwatch()
		cancel(nil)
	}
}
