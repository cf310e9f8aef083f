// Package record appends what a cluster and its side containers do to a timeline.
//
// It has its own list-and-watch loop, not informers, because a verdict needs two things that an
// informer hides: when it was not listening, and when it has caught up.
package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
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
		gap.Reason = reason.Error()
	}
	f.out.Add(timeline.Entry{Gap: &gap})
}

// Recorder records one run.
type Recorder struct {
	api       *kube.Client
	out       *timeline.Writer
	namespace string
	// begun is the start of the run by the cluster's clock.
	begun time.Time

	// life ends with Stop, not with the call that adds a feed.
	life    context.Context //nolint:containedctx // see above
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	feeds []*feed
	// unserved are the kinds that the API server does not know yet; a step may define them.
	unserved []wanted
	watched  []watchKey
}

// New returns a recorder for the run that began with that namespace. It listens to nothing yet.
func New(ctx context.Context, api *kube.Client, out *timeline.Writer, namespace string, begun time.Time) *Recorder {
	r := &Recorder{api: api, out: out, namespace: namespace, begun: begun}
	r.life, r.stop = context.WithCancel(ctx)
	return r
}

// Start listens to what the scenario can ask about, and returns once nothing can be missed.
func (r *Recorder) Start(ctx context.Context, s *scenario.Scenario, nodes []*cluster.Node, sidecars []*sidecar.Sidecar) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	needs := needsOf(s, r.namespace)
	var group errgroup.Group
	for _, kind := range needs.kinds {
		group.Go(func() error { return r.watch(ctx, kind) })
	}
	for _, node := range nodes {
		request := protocol.Follow{Journal: needs.journal, Namespaces: needs.logs}
		if request.Journal || len(request.Namespaces) > 0 {
			listen := timeline.Listen{Source: timeline.Source{Node: node.NodeName}, Namespaces: needs.logs, Journal: needs.journal}
			group.Go(func() error {
				return r.add(ctx, listen, newFollower(node.Container, request, timeline.Line{Node: node.NodeName}, r.out))
			})
		}
	}
	for _, side := range sidecars {
		name := side.Spec.Name
		group.Go(func() error {
			return r.add(ctx, timeline.Listen{Source: timeline.Source{Log: name}}, &sidecarLog{container: side.Container, name: name, out: r.out})
		})
		if side.Spec.Host != "" {
			follower := newFollower(side.Container, protocol.Follow{Journal: true}, timeline.Line{Sidecar: name}, r.out)
			group.Go(func() error { return r.add(ctx, timeline.Listen{Source: timeline.Source{Journal: name}}, follower) })
		}
	}
	return group.Wait()
}

func (r *Recorder) watch(ctx context.Context, kind wanted) error {
	resource, err := r.api.Resolve(ctx, kind.ref)
	if errors.Is(err, kube.ErrNoKind) && ctx.Err() == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unserved = append(r.unserved, kind)
		return nil
	} else if err != nil {
		return fmt.Errorf("finding the kind %s: %w", kind.ref.Kind, err)
	}
	key, listen := watchKey{resource: resource}, timeline.Listen{Source: timeline.Source{Kind: resource.Kind}}
	if resource.Namespaced && kind.namespace != "" {
		key.namespace, listen.Namespaces = kind.namespace, []string{kind.namespace}
	}
	r.mu.Lock()
	known := slices.Contains(r.watched, key)
	r.watched = append(r.watched, key)
	r.mu.Unlock()
	if known {
		return nil
	}
	return r.add(ctx, listen, newWatcher(r.api.In(resource, key.namespace), resource.Kind, r.begun, r.out))
}

// add starts a feed and waits for it to be listening.
func (r *Recorder) add(ctx context.Context, listen timeline.Listen, s source) error {
	f := &feed{source: s, name: listen.Source, out: r.out}
	r.mu.Lock()
	r.feeds = append(r.feeds, f)
	r.mu.Unlock()
	r.out.Add(timeline.Entry{Listen: &listen})
	first := make(chan error, 1)
	report := func(err error) {
		f.listening.Store(err == nil)
		f.setLost(err)
		select {
		case first <- err:
		default:
		}
	}
	r.running.Go(func() {
		for {
			err := f.listen(r.life, func() { report(nil) })
			if r.life.Err() != nil {
				return
			}
			report(err)
			select {
			case <-r.life.Done():
			case <-time.After(retryPause):
			}
		}
	})
	var err error
	select {
	case err = <-first:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", listen.Source, err)
	}
	return nil
}

// Discover starts on the kinds that steps have defined since, and returns the observed ones that are still unknown.
func (r *Recorder) Discover(ctx context.Context) (unknown []string, err error) {
	r.mu.Lock()
	kinds := r.unserved
	r.unserved = nil
	r.mu.Unlock()
	for _, kind := range kinds {
		err = errors.Join(err, r.watch(ctx, kind))
	}
	for _, kind := range r.unserved {
		if kind.observed {
			unknown = append(unknown, kind.ref.Kind)
		}
	}
	return unknown, err
}

// Sync waits until all that has happened is in the timeline. A source that cannot say so gets a
// gap, and is an error unless it is excused: expected to be down.
func (r *Recorder) Sync(ctx context.Context, excused func(timeline.Source) bool) error {
	r.mu.Lock()
	feeds := slices.Clone(r.feeds)
	r.mu.Unlock()
	var group errgroup.Group
	for _, f := range feeds {
		group.Go(func() error {
			limit, tolerated := 20*time.Second, excused(f.name)
			if tolerated {
				limit = time.Second
			}
			syncCtx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			err := kube.Poll(syncCtx, retryPause/4, func() error {
				if err := f.sync(syncCtx); err != nil || f.listening.Load() {
					return err
				}
				return errors.New("it is not listening")
			})
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if f.setLost(err); err != nil && !tolerated && !excused(f.name) {
				return fmt.Errorf("the recorder has lost %s: %w", f.name, err)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), r.out.Err())
}

// HasGap says whether any source is lost now. One that only failed a Sync is regained only by another.
func (r *Recorder) HasGap() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.feeds, func(f *feed) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.lost
	})
}

// Stop ends the recording.
func (r *Recorder) Stop() {
	r.stop()
	r.running.Wait()
}
