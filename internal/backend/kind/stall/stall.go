// Package stall ends a wait when it stops getting anywhere, and not because the host is slow.
package stall

import (
	"context"
	"fmt"
	"time"
)

const (
	// looksPerLimit spaces the looks so that a quick host is done before the first.
	looksPerLimit = 10
	// mostLimits ends a wait whose news never does, such as a server's that logs and does not listen.
	mostLimits = 20
)

// Look lists the milestones that have been reached. News is one that it has not listed before.
type Look func(context.Context) []string

// Wait runs do, and ends its context once look has had no news for limit.
func Wait(ctx context.Context, limit time.Duration, look Look, do func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(watch(watched, limit, look)) }()
	err := do(watched)
	if err != nil && ctx.Err() == nil && watched.Err() != nil {
		return fmt.Errorf("%w: %w", context.Cause(watched), err)
	}
	return err
}

func watch(ctx context.Context, limit time.Duration, look Look) error {
	seen := map[string]bool{}
	began := time.Now()
	for lastNews := began; time.Since(lastNews) < limit; {
		if time.Since(began) > mostLimits*limit {
			return fmt.Errorf("not done after %s", mostLimits*limit)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(limit / looksPerLimit):
		}
		looking, cancel := context.WithTimeout(ctx, limit/2)
		for _, milestone := range look(looking) {
			if !seen[milestone] {
				seen[milestone], lastNews = true, time.Now()
			}
		}
		cancel()
	}
	return fmt.Errorf("no progress for %s (on a slow host, raise RELAPSE_TIME_SCALE)", limit)
}
