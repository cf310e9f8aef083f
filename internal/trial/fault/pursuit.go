package fault

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/kube"
)

// pursuit keeps a fault aimed at pods that come and go.
type pursuit struct {
	in *Injector
	r  request
	// wake has the aim adjusted.
	wake chan struct{}
	// turn guards the fault's state, and is held while nodes are asked.
	turn   *semaphore.Weighted
	undone bool
}

func (in *Injector) newPursuit(r request) *pursuit {
	return &pursuit{in: in, r: r, wake: make(chan struct{}, 1), turn: semaphore.NewWeighted(1)}
}

func (p *pursuit) inTurn(do operation) operation {
	return func(ctx context.Context) error {
		if err := p.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		defer p.turn.Release(1)
		return do(ctx)
	}
}

// pursue has the parts of e take turns with aim, which is called when a pod changes and before each look.
func (p *pursuit) pursue(e *effect, aim operation) *effect {
	undo, look := e.undo, e.witness
	adjust := p.inTurn(func(ctx context.Context) error {
		if p.undone || !p.in.hasAPI() {
			return nil
		}
		return aim(ctx)
	})
	e.apply = p.inTurn(e.apply)
	e.undo = p.inTurn(func(ctx context.Context) error {
		p.undone = true
		return undo(ctx)
	})
	e.witness = func(ctx context.Context) (seen sighting, _ error) {
		err := inOrder(adjust, p.inTurn(func(ctx context.Context) (err error) {
			seen, err = look(ctx)
			return err
		}))(ctx)
		return seen, err
	}
	e.follow = func(ctx context.Context) { p.follow(ctx, adjust) }
	return e
}

// follow calls adjust whenever a pod of the fault's namespace changes, or wake is nudged, until ctx ends.
// A failure is left for the fault's witness, which adjusts too.
func (p *pursuit) follow(ctx context.Context, adjust operation) {
	in := p.in
	in.timers.Go(func() {
		_ = kube.Poll(ctx, lookPause, func() error { // it ends only with ctx
			pods := in.cluster.API().In(kube.Pods, cmp.Or(p.r.Namespace, in.Namespace))
			changes, err := pods.Watch(ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			defer changes.Stop()
			for range changes.ResultChan() {
				nudge(p.wake)
			}
			return errors.New("the watch has ended")
		})
	})
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		}
		// What has been begun on a node is finished, so that undoing it leaves nothing.
		limited, cancel := context.WithTimeout(in.life, in.scenario.Stretch(lookLimit))
		_ = adjust(limited)
		cancel()
	}
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default: // it has been nudged already
	}
}
