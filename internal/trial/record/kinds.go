package record

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/timeline"
)

func watchOf(resource kube.Resource, namespace string) timeline.Listen {
	listen := timeline.Listen{
		Source: timeline.Source{Kind: resource.Kind, APIVersion: resource.GroupVersion().String()},
	}
	if namespace != allNamespaces {
		listen.Source.Namespace, listen.Namespaces = namespace, []string{namespace}
	}
	return listen
}

// find starts to watch a kind, or notes why it cannot yet.
func (r *Recorder) find(ctx context.Context, kind wantedKind, late bool) error {
	resource, err := r.Cluster.API().Resolve(ctx, kind.ref)
	if err == nil {
		return r.Watch(ctx, resource, late)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("finding the kind %s: %w", kind.ref.KindName(), err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unserved[kind] = err
	return nil
}

// Watch starts on a kind, such as one that a step has just defined. Unless late is set, it has had no objects yet.
func (r *Recorder) Watch(ctx context.Context, resource kube.Resource, late bool) error {
	r.mu.Lock()
	known := r.watched[resource.GroupResource()]
	r.watched[resource.GroupResource()] = true
	maps.DeleteFunc(r.unserved, func(kind wantedKind, _ error) bool { return kind.means(resource) })
	r.mu.Unlock()
	if known {
		return nil
	}
	for _, namespace := range r.needs.namespacesOf(resource) {
		listen := watchOf(resource, namespace)
		listen.Late, listen.Source.EventObjects = late, resource.Kind == kube.Events.Kind
		w := r.newWatcher(r.Cluster.API().In(resource, listen.Source.Namespace), objectWriter{r.Out})
		if err := r.add(ctx, listen, w); err != nil {
			return err
		}
	}
	return nil
}

// Discover starts on the kinds that something else has defined since the last call.
func (r *Recorder) Discover(ctx context.Context) error {
	r.mu.Lock()
	kinds := slices.Collect(maps.Keys(r.unserved))
	r.mu.Unlock()
	for _, kind := range kinds {
		if err := r.find(ctx, kind, true); err != nil {
			return err
		}
	}
	return nil
}

// Missing says why a kind that the scenario reads is not being recorded, or is nil.
func (r *Recorder) Missing() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kind := range r.needs.kinds {
		switch err := r.unserved[kind]; {
		case err == nil || !kind.required:
		case errors.Is(err, kube.ErrNoKind):
			return fmt.Errorf(
				"this cluster serves no kind %q; check its spelling, or limit the scenario's releases with `requires`",
				kind.ref.KindName())
		default:
			return fmt.Errorf("finding the kind %s: %w", kind.ref.KindName(), err)
		}
	}
	return nil
}
