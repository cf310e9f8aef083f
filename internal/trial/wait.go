package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
			if err = t.awaitStatuses(ctx, o, now); err == nil {
				err, confirmed = t.confirm(ctx, end != nil || !settled), true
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
	if !isJudge || !j.PassesByStatus(now) || t.excused(timeline.Source{Kind: "Pod"}) {
		return nil
	}
	return t.env.Recorder.AwaitStatuses(ctx, func(node string) bool {
		return t.env.Faults.State().Down.Cover(node, backend.ComponentReady)
	})
}

func (t *Trial) confirm(ctx context.Context, health bool) error {
	if health {
		if err := t.env.Monitor.Confirm(ctx); err != nil {
			return err
		}
		if err := t.env.Faults.Examine(ctx); err != nil {
			return err
		}
		t.env.Recorder.AwaitAnswers(ctx)
		return t.env.Recorder.SyncFeeds(ctx, t.excused)
	}
	return t.sync(ctx)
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

var failedPull = regexp.MustCompile(`(?:Failed to pull image|Container image) "([^"]+)"(?::| is not present)`)

// missingImage turns a failed pull into an error at once, unless the scenario is about pulls.
func (t *Trial) missingImage(event *timeline.Event) error {
	s, match := t.config.Scenario, failedPull.FindStringSubmatch(event.Message)
	if match == nil || event.Namespace != t.env.Namespace && !slices.Contains(s.KeptNamespaces(), event.Namespace) ||
		s.AboutPulls() {
		return nil
	}
	if t.command != nil {
		return nil // its tests may not need the pod to run, and the judge notes the image if they fail
	}
	name, info := match[1], t.config.Cluster.Info()
	if registry, has := s.RegistryOf(name); has {
		return nil // the pod may lack the login, which is the scenario's to judge
	} else if registry != "" {
		return fmt.Errorf("the side container %s has no %s; list it under registry.images, with its tag",
			registry, name)
	}
	loaded := slices.ContainsFunc(info.Images, func(image string) bool { return scenario.SameImage(image, name) })
	switch atHand := scenario.BuiltInImage(name) || loaded; {
	case !info.Can.LoadImages:
		return fmt.Errorf("the cluster cannot get the image %s: %s", name, event.Message)
	case scenario.PinnedImage(name) && loaded:
		return fmt.Errorf("image %s starts by its digest only on containerd and with imagePullPolicy: IfNotPresent; "+
			"otherwise give the pod %s", name, scenario.StoredImage(name))
	case scenario.PinnedImage(name):
		return fmt.Errorf("image %s is not in the cluster, which has no network; "+
			"list it under `images`, digest and all", name)
	case atHand && strings.Contains(event.Message, "is not present"):
		return fmt.Errorf("image %s is pulled from the node's own store, which imagePullPolicy: Never forbids; "+
			"use IfNotPresent", name)
	case atHand:
		return nil // a fault may have made this pull fail, and the kubelet tries again
	case slices.ContainsFunc(s.FoundImages(), func(image scenario.FoundImage) bool { return image.Name == name }):
		return fmt.Errorf("image %s is not in the cluster, since the host's engine does not have it; check its name, "+
			"or build or pull it", name)
	case s.Generated:
		return fmt.Errorf("image %s is not in the cluster, "+
			"which has no network and gets only the images that the manifests name", name)
	}
	return fmt.Errorf("image %s is not in the cluster, which has no network; "+
		"list it under `images` to load it from the host's engine", name)
}

// missingProxy ends a run in which a command has made a Service that relapse did not foresee. Nothing would reach it.
func (t *Trial) missingProxy(object *timeline.Object) error {
	s := t.config.Scenario
	if object.Kind != "Service" || object.APIVersion != "v1" || object.Name == "kubernetes" ||
		s.Cluster.Services != nil ||
		!t.config.Cluster.Info().Can.ChooseServices || s.NeedsServices() {
		return nil
	}
	return fmt.Errorf("something has made the Service %s, and this cluster has no kube-proxy or CoreDNS; "+
		"add `cluster: {services: true}`", object.Name)
}
