// Package record appends what a cluster and its side containers do to a timeline.
//
// It has its own list-and-watch loop, not informers, because a verdict needs two things that an
// informer hides: when it was not listening, and when it has caught up.
package record

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Config says what to record.
type Config struct {
	Scenario *scenario.Scenario
	// Vars has the variables that are known before the first step.
	Vars     scenario.Vars
	Cluster  backend.Cluster
	Sidecars []backend.Sidecar
	// Begun is the start of the trial by the cluster's clock.
	Begun time.Time
	Out   *timeline.Writer
}

// Recorder records one trial.
type Recorder struct {
	Config
	needs needs
	clock *clock.Clock

	// life ends with Stop, not with the call that adds a feed.
	life    context.Context //nolint:containedctx // see above
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	feeds []*feed
	// unserved has the kinds that the API server does not know yet, and why. A step may define them.
	unserved map[wantedKind]error
	watched  map[schema.GroupResource]bool
	probes   map[string]*probe
	traffic  []*traffic
}

// New returns a recorder that listens to nothing yet.
func New(ctx context.Context, config Config) *Recorder {
	r := &Recorder{
		Config: config, needs: needsOf(config.Scenario, config.Vars, config.Cluster.Info().Can),
		clock:    config.Cluster.Info().Clock,
		unserved: map[wantedKind]error{}, watched: map[schema.GroupResource]bool{}, probes: map[string]*probe{},
	}
	r.Vars = maps.Clone(r.Vars) // the steps add to theirs
	r.life, r.stop = context.WithCancel(ctx)
	return r
}

// Start listens to all that the scenario needs, and returns once nothing can be missed.
func (r *Recorder) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.Scenario.Stretch(time.Minute))
	defer cancel()
	var group errgroup.Group
	add := func(listen timeline.Listen, s source) { group.Go(func() error { return r.add(ctx, listen, s) }) }
	for _, kind := range r.needs.kinds {
		group.Go(func() error { return r.find(ctx, kind, false) })
	}
	for _, namespace := range r.needs.events {
		listen := watchOf(kube.Events, namespace)
		add(listen, r.newWatcher(
			r.Cluster.API().In(kube.Events, listen.Source.Namespace), newEventWriter(r.Out, r.Begun, r.clock)))
	}
	if r.needs.journal || len(r.needs.logs) > 0 {
		request := protocol.Follow{Journal: r.needs.journal, Namespaces: r.needs.logs}
		for _, node := range r.Cluster.Nodes() {
			name := node.Info().Name
			add(timeline.Listen{Source: timeline.Source{Node: name}, Namespaces: r.needs.logs, Journal: r.needs.journal},
				r.newFollower(node, request, timeline.Line{Node: name}))
		}
	}
	if len(r.needs.logs) > 0 && len(r.Cluster.Nodes()) == 0 {
		add(timeline.Listen{Source: timeline.Source{Node: throughAPI}, Namespaces: r.needs.logs},
			&apiLogs{Recorder: r, read: map[containerRun]*progressOfRun{}})
	}
	for i, side := range r.Sidecars {
		name := side.Info().Name
		add(timeline.Listen{Source: timeline.Source{Log: name}}, &sidecarLog{machine: side, out: r.Out})
		if r.Scenario.Sidecars[i].Host != "" {
			add(timeline.Listen{Source: timeline.Source{Journal: name}},
				r.newFollower(side, protocol.Follow{Journal: true}, timeline.Line{Sidecar: name}))
		}
	}
	r.Out.Add(timeline.Entry{Listen: &timeline.Listen{Source: timeline.Source{Warnings: true}}})
	r.startProbes(ctx, r.Vars, false)
	return group.Wait()
}

// add starts a feed and waits for it to be listening.
func (r *Recorder) add(ctx context.Context, listen timeline.Listen, s source) error {
	f := &feed{source: s, name: listen.Source, out: r.Out}
	r.mu.Lock()
	r.feeds = append(r.feeds, f)
	r.mu.Unlock()
	r.Out.Add(timeline.Entry{Listen: &listen})
	first := make(chan error, 1)
	r.running.Go(func() { f.run(r.life, r.clock, first) })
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

func (r *Recorder) feedsNow() []*feed {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.feeds)
}

// Sync waits until all that has happened is in the timeline. A source that cannot say so gets a
// gap, and is an error unless it is excused: expected to be down.
func (r *Recorder) Sync(ctx context.Context, excused func(timeline.Source) bool) error {
	r.sample(ctx)
	return r.SyncFeeds(ctx, excused)
}

// SyncFeeds is Sync without the probes.
func (r *Recorder) SyncFeeds(ctx context.Context, excused func(timeline.Source) bool) error {
	var group errgroup.Group
	for _, f := range r.feedsNow() {
		group.Go(func() error {
			limit, tolerated := 20*time.Second, excused(f.name)
			if tolerated {
				limit = time.Second
			}
			limited, cancel := context.WithTimeout(ctx, r.Scenario.Stretch(limit))
			defer cancel()
			err := f.catchUp(limited)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			f.setLost(err)
			if err != nil && !tolerated && !excused(f.name) {
				return fmt.Errorf("the recorder has lost %s: %w", f.name, err)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), r.Out.Err())
}

// sample makes each probe now, and does not wait long for a slow answer.
func (r *Recorder) sample(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, r.Scenario.Stretch(slowAnswer+time.Second))
	defer cancel()
	r.AwaitAnswers(ctx)
}

// AwaitAnswers makes each probe now, and waits for its answers however slow they are, and for the traffic's.
func (r *Recorder) AwaitAnswers(ctx context.Context) {
	r.mu.Lock()
	probes, senders := slices.Collect(maps.Values(r.probes)), r.traffic
	r.mu.Unlock()
	var sampling sync.WaitGroup
	for _, p := range probes {
		sampling.Go(func() { p.catchUp(ctx) })
	}
	for _, t := range senders {
		sampling.Go(func() { t.catchUp(ctx) })
	}
	sampling.Wait()
}

// HasGap says whether any source is lost now. One that only failed a Sync is regained only by another.
func (r *Recorder) HasGap() bool { return slices.ContainsFunc(r.feedsNow(), (*feed).isLost) }

// Stop ends the recording.
func (r *Recorder) Stop() {
	r.stop()
	r.running.Wait()
}
