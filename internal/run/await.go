package run

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// observer is a judge or a waiter.
type observer interface {
	Observe(*timeline.Entry)
	Settled(now time.Duration) bool
}

// await feeds o the timeline until it is settled or limit has passed, and says which. Either is
// believed only once the recorder has caught up. If end is set, the cluster is checked too, and
// end is appended right after the last entry that o has seen.
func (a *attempt) await(ctx context.Context, o observer, limit time.Duration, end *timeline.Entry) (bool, error) {
	reader, err := timeline.Open(a.out.Path())
	if err != nil {
		return false, err
	}
	defer reader.Close()
	start, _ := a.out.Now()
	var missing error
	var synced time.Time
	for confirmed := false; ; {
		now, changed := a.out.Now()
		err := reader.Drain(func(e *timeline.Entry) {
			if o.Observe(e); missing == nil && e.Event != nil {
				missing = a.missingImage(e.Event)
			}
		})
		settled := o.Settled(now)
		switch over := settled || now-start >= limit; {
		case err != nil:
			return false, err
		case missing != nil:
			return false, missing
		case over && confirmed:
			if end == nil || a.out.AddUnless(changed, *end) {
				return settled, nil
			}
		case over:
			if err := a.confirm(ctx, end != nil); err != nil {
				return false, err
			}
			confirmed = true
		case a.recorder.HasGap() && time.Since(synced) > time.Second:
			if err := a.sync(ctx); err != nil {
				return false, err
			}
			confirmed, synced = false, time.Now()
		default:
			confirmed = false
			select {
			case <-ctx.Done():
				return false, context.Cause(ctx)
			case <-changed:
			case <-time.After(50 * time.Millisecond):
			}
		}
	}
}

func (a *attempt) confirm(ctx context.Context, health bool) error {
	if health {
		if err := a.guard.confirm(ctx); err != nil {
			return err
		}
	}
	return a.sync(ctx)
}

var failedPull = regexp.MustCompile(`(?:Failed to pull image|Container image) "([^"]+)"(?::| is not present)`)

// missingImage turns a failed pull into an error at once, unless the scenario is about pulls.
func (a *attempt) missingImage(event *timeline.Event) error {
	match := failedPull.FindStringSubmatch(event.Message)
	if match == nil || event.Namespace != a.vars["namespace"] || slices.ContainsFunc(a.Scenario.Observations(), func(o scenario.Observation) bool {
		return strings.Contains(strings.ToLower(o.String()), "pull")
	}) {
		return nil
	}
	name := match[1]
	switch atHand := scenario.BuiltInImage(name) || slices.Contains(a.Scenario.Images, name); {
	case atHand && strings.Contains(event.Message, "is not present"):
		return fmt.Errorf("image %s is pulled from the node's own store, which imagePullPolicy: Never forbids; use IfNotPresent", name)
	case atHand:
		return nil // a fault may have made this pull fail, and the kubelet tries again
	}
	return fmt.Errorf("image %s cannot be had in a sealed cluster; list it under `images` to load it from the host's engine", name)
}
