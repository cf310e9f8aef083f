package fault

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (in *Injector) isRegistry(sidecar string) bool {
	return slices.ContainsFunc(in.scenario.Sidecars,
		func(side scenario.Sidecar) bool { return side.Name == sidecar && side.Registry != nil })
}

// aimedAtPulls adds to the witness of a fault on a registry, or on the way to one. A node pulls for all of its pods,
// so only the kubelet's events tell whether a pull has begun for one of the audience.
func (in *Injector) aimedAtPulls(registry string, e *effect) *effect {
	asked := in.audienceOf()
	// earlier has the count of each event as the fault began.
	earlier := map[types.UID]int32{}
	apply, look := e.apply, e.witness
	e.apply = func(ctx context.Context) error {
		for _, event := range asked.pulls(ctx, registry) {
			earlier[event.UID] = event.Count
		}
		return apply(ctx)
	}
	e.witness = func(ctx context.Context) (sighting, error) {
		var met []types.UID
		for _, event := range asked.pulls(ctx, registry) {
			if event.Count > earlier[event.UID] {
				met = append(met, event.InvolvedObject.UID)
			}
		}
		seen, err := look(ctx)
		return asked.qualify(seen, met), err
	}
	return e
}

// pulls lists the events which say that one of its pods has begun a pull from a registry. What cannot be seen does
// not count.
func (a *audience) pulls(ctx context.Context, registry string) []corev1.Event {
	var events corev1.EventList
	a.refresh(ctx)
	if len(a.pods) > 0 && a.in.hasAPI() {
		_ = a.in.cluster.API().Get(ctx, "/api/v1/events", &events)
	}
	return slices.DeleteFunc(events.Items, func(event corev1.Event) bool {
		var image string
		_, _ = fmt.Sscanf(event.Message, "Pulling image %q", &image) // another event has none
		from, _ := a.in.scenario.RegistryOf(image)
		return from != registry || a.pods[event.InvolvedObject.UID] == nil
	})
}
