package trial

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// observer is a judge or a waiter.
type observer interface {
	Observe(*timeline.Entry)
	Settled(now time.Duration) bool
	Expired(now time.Duration) bool
}

func (t *Trial) waitFor(ctx context.Context, o scenario.Observation, limit time.Duration) (*judge.Unmet, error) {
	waiter, err := judge.NewWaiter(t.config.Scenario, t.vars, o, t.current.Index, limit)
	if err != nil {
		return nil, err
	}
	waiter.InRound(t.current.Round, t.current.Part)
	held, err := t.follow(ctx, waiter, nil)
	if held || err != nil {
		return nil, err
	}
	now, _ := t.out.Now()
	return waiter.Unmet(now), nil
}

// holds is waitFor that looks only at what has happened so far. o may use what the round has saved.
func (t *Trial) holds(ctx context.Context, o scenario.Observation) (*judge.Unmet, error) {
	filled, err := scenario.FillIn(o, t.vars)
	if errors.Is(err, scenario.ErrNotSaved) {
		return &judge.Unmet{Details: []string{err.Error()}}, nil // a later round may save it
	} else if err != nil {
		return nil, err
	}
	waiter, err := judge.NewWaiter(t.config.Scenario, t.vars, filled, t.current.Index, 0)
	if err != nil {
		return nil, err
	}
	if err := t.sync(ctx); err != nil {
		return nil, err
	}
	now, _ := t.out.Now()
	if err := timeline.Scan(t.out.Path(), waiter.Observe); err != nil || waiter.Settled(now) {
		return nil, err
	}
	return waiter.Unmet(now), nil
}

// follow feeds o the timeline until it is settled or its time is up, and says which. Either is
// believed only once the recorder has caught up. If end is set, the cluster is checked too, and
// end is appended right after the last entry that o has seen.
func (t *Trial) follow(ctx context.Context, o observer, end *timeline.Entry) (settled bool, err error) {
	reader, err := timeline.Open(t.out.Path())
	if err != nil {
		return false, err
	}
	defer reader.Close()
	repaired := t.clock.Now()
	for confirmed := false; ; {
		now, changed := t.out.Now()
		if err := t.drain(reader, o); err != nil {
			return false, err
		}
		settled = o.Settled(now)
		switch over := settled || o.Expired(now); {
		case over && confirmed:
			if end == nil || t.out.AddUnless(changed, *end) {
				return settled, nil
			}
		case over:
			// A wait that has run out is evidence too, and so needs a cluster that was working.
			confirm := t.sync
			if end != nil || !settled {
				confirm = t.confirm
			}
			if err = t.awaitStatuses(ctx, o, now); err == nil {
				err, confirmed = confirm(ctx), true
			}
		case t.clock.Since(repaired) > time.Second:
			err, confirmed = t.repair(ctx), false
			repaired = t.clock.Now()
		default:
			err, confirmed = t.clock.Rest(ctx, 50*time.Millisecond, time.Second, changed), false
		}
		if err != nil {
			return false, err
		}
	}
}

func (t *Trial) drain(reader *timeline.Reader, o observer) error {
	var missing error
	err := reader.Drain(func(e *timeline.Entry) {
		o.Observe(e)
		if missing == nil && e.Event != nil {
			t.noteBusybox(e.Event)
			missing = t.missingImage(e.Event)
		} else if missing == nil && e.Object != nil {
			missing = cmp.Or(t.missingProxy(e.Object), t.unenforcedPolicy(e.Object), t.ignoredField(e.Object))
		}
	})
	return cmp.Or(err, missing)
}

// awaitStatuses keeps a status that is out of date from giving a pass.
func (t *Trial) awaitStatuses(ctx context.Context, o observer, now time.Duration) error {
	j, isJudge := o.(*judge.Judge)
	if !isJudge || !j.PassesByStatus(now) || t.env.Faults.Excuses(timeline.Source{Kind: "Pod"}) {
		return nil
	}
	return t.env.Recorder.AwaitStatuses(ctx, func(node string) bool {
		return t.env.Faults.State().Down.Cover(node, backend.ComponentReady)
	})
}

// confirm is sync that first sees that the cluster is well and the faults have held, and waits for slow answers.
func (t *Trial) confirm(ctx context.Context) error {
	if err := inOrder(ctx, t.env.Monitor.Confirm, t.env.Faults.Examine); err != nil {
		return err
	}
	t.env.Recorder.AwaitAnswers(ctx)
	return t.env.Recorder.SyncFeeds(ctx, t.env.Faults.Excuses)
}

// repair starts on kinds that have appeared, and closes the gaps of sources that are back.
func (t *Trial) repair(ctx context.Context) error {
	if t.env.Recorder.Missing() != nil {
		if err := t.env.Recorder.Discover(ctx); err != nil {
			return err
		}
	}
	if t.env.Recorder.HasGap() {
		return t.sync(ctx)
	}
	return nil
}
