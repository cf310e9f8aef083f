package fault

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/scenario"
)

func disturbAPI(ctx context.Context, in *Injector, r request) (*effect, error) {
	if err := in.ensureProxy(ctx); err != nil {
		return nil, err
	}
	a, p := r.API, in.proxy
	rule := &protocol.APIRule{
		ID:        r.serial,
		Client:    a.Client,
		Verb:      a.Verb,
		Resource:  a.Resource,
		Name:      a.Name,
		After:     a.After,
		Times:     a.Times,
		Status:    a.Error,
		Latency:   time.Duration(a.Latency),
		LoseReply: a.LoseReply,
		Stale:     a.Stale,
		Crash:     a.Crash,

		MissChanges: a.MissChanges,
	}
	if a.ViewFrom != "" {
		var err error
		if rule.Past, err = in.versionAfter(ctx, a.ViewFrom, a.Resource); err != nil {
			return nil, fmt.Errorf("finding the %s as the step %s left them: %w", a.Resource, a.ViewFrom, err)
		}
	}
	if a.Crash {
		rule.Times = max(1, a.Times)
	}
	switch {
	case isWorkload(a.Client):
		rule.Client, rule.Owner, rule.Namespace = "", a.Client, cmp.Or(r.Namespace, in.Namespace)
	case scenario.IsPods(a.Client):
		rule.Namespace = cmp.Or(r.Namespace, in.Namespace)
	case r.Node != "" && (a.Client == "kubelet" || a.Client == scenario.KubeProxy):
		rule.Address = r.node.Info().Address.String()
	}
	f := &apiFault{Fault: r.Fault}
	p.mu.Lock()
	p.faults[rule.ID] = f
	p.mu.Unlock()
	e := &effect{machine: in.cluster.Nodes()[0], witness: p.witness(f), overlap: overlap{volatile: true}}
	e.apply = func(ctx context.Context) error { return p.ask(ctx, protocol.ProxyCommand{Add: rule}) }
	e.undo = func(ctx context.Context) error { return p.ask(ctx, protocol.ProxyCommand{Remove: rule.ID}) }
	if a.ViewFrom != "" {
		// A running informer asks for nothing older than it has seen.
		e.then = &scenario.Fault{Kill: a.Client, Namespace: r.Namespace, Node: r.Node}
	}
	// A kubelet that cannot renew its lease makes its node not ready.
	if a.Client == "kubelet" &&
		(a.Resource == "" || strings.HasPrefix(a.Resource, "lease") || strings.HasPrefix(a.Resource, "node")) {
		e.down = Outages{{Component: backend.ComponentReady}}
	}
	// A hunt aims at one request, whichever pod that is for.
	if !scenario.IsPods(a.Client) && !in.scenario.Generated {
		return p.aimedAtAskedPods(f, e), nil
	}
	return e, nil
}

func (p *apiProxy) witness(f *apiFault) witness {
	return func(context.Context) (sighting, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		seen := counted("matched", f.hits, "request", "requests")
		seen.advice = "check its client, verb and resource"
		switch {
		case f.API.ViewFrom != "":
			seen = counted("showed the past to", f.hits, "list", "lists")
			seen.advice = "check its client and resource; only a list with resourceVersion=0 may get an old answer"
		case f.API.MissChanges:
			seen = counted("kept back", f.hits, "change", "changes")
			seen.advice = "check its client and resource, and that an object changes twice within its `for`"
		}
		if seen.lapsed = f.lapsed; p.hasEnded() {
			seen.lapsed = "the API proxy has ended"
		}
		return seen, nil
	}
}

// aimedAtAskedPods adds to the witness of a fault on a component's requests. A component works for every pod, so a
// request about one counts only if that is of the audience.
func (p *apiProxy) aimedAtAskedPods(f *apiFault, e *effect) *effect {
	asked := p.in.audienceOf()
	if len(asked.subjects) == 0 {
		return e
	}
	var met bool
	apply, look := e.apply, e.witness
	e.apply = func(ctx context.Context) error {
		p.takeHits(f)
		asked.refresh(ctx) // the next step may delete the pod
		return apply(ctx)
	}
	e.witness = func(ctx context.Context) (sighting, error) {
		seen, err := look(ctx)
		if hits := p.takeHits(f); !met {
			asked.refresh(ctx)
			met = slices.ContainsFunc(hits, func(hit protocol.APIRequest) bool { return asked.mayBeAbout(ctx, hit) })
		}
		if seen.met > 0 && !met {
			seen.met, seen.text = 0, seen.text+", but none for a pod that the scenario asks about"
			seen.advice = "inject it just before the step for that pod, or add a line under `given` about the other one"
		}
		return seen, err
	}
	return e
}

// takeHits returns the requests that a fault has hit since the last call. The first call begins to keep them.
func (p *apiProxy) takeHits(f *apiFault) (hits []protocol.APIRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.keepsHits = true
	hits, f.unread = f.unread, nil
	return hits
}

// mayBeAbout is false only for a request about another pod.
func (a *audience) mayBeAbout(ctx context.Context, r protocol.APIRequest) bool {
	var created corev1.Pod
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(r.Pod, nil, &created); len(r.Pod) > 0 && err == nil {
		created.Name, created.Namespace = cmp.Or(created.Name, created.GenerateName), r.Namespace
		return slices.ContainsFunc(a.subjects, func(subject scenario.Subject) bool {
			return a.in.cluster.API().Picks(ctx, subject, a.in.Namespace, &created)
		})
	}
	resource, _, _ := strings.Cut(r.Resource, "/")
	return resource != "pods" || r.Name == "" || slices.ContainsFunc(slices.Collect(maps.Values(a.pods)),
		func(pod *corev1.Pod) bool { return pod.Name == r.Name && pod.Namespace == r.Namespace })
}
