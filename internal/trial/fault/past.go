package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// span has etcd's revision at the start of a step, and at its end.
type span struct{ from, to uint64 }

// NoteStep is called before a step and after it, for the faults that show what it left.
func (in *Injector) NoteStep(ctx context.Context, name string, ended bool) error {
	shows := func(a *scenario.APIFault) bool { return a.ViewFrom == name }
	if name == "" || !slices.ContainsFunc(in.scenario.APIFaults(), shows) {
		return nil
	}
	list, err := in.cluster.API().In(kube.Namespaces, "").List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("noting the present for viewFrom: %w", err)
	}
	now, err := strconv.ParseUint(list.GetResourceVersion(), 10, 64)
	if ended {
		in.spans[name] = span{in.spans[name].from, now}
	} else {
		in.spans[name] = span{now, now}
	}
	return err
}

// versionAfter is the first resource version that has all of a step's changes to a resource. The step's end would
// not do: a controller is quicker, and may have taken its finalizer off by then.
func (in *Injector) versionAfter(ctx context.Context, step, resource string) (uint64, error) {
	during, taken := in.spans[step]
	if !taken {
		return 0, errors.New("this case does not take that step")
	}
	api := in.cluster.API()
	kind, err := api.Resolve(ctx, scenario.ParseRef(resource))
	if err != nil {
		return 0, err
	}
	options := metav1.ListOptions{ResourceVersion: fmt.Sprint(during.from), TimeoutSeconds: new(int64(1))}
	changes, err := api.In(kind, "").Watch(ctx, options)
	if err != nil {
		return 0, err
	}
	defer changes.Stop()
	version, changed := during.from, map[types.UID]bool{}
	for change := range changes.ResultChan() {
		object, isObject := change.Object.(metav1.Object)
		if change.Type == watch.Error || !isObject {
			if err := apierrors.FromObject(change.Object); !apierrors.IsResourceExpired(err) {
				return 0, err
			}
			return during.to, nil // the step has defined the kind, or its history is gone
		}
		at, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // it is etcd's
		if at > during.to {
			break
		}
		if !changed[object.GetUID()] {
			version, changed[object.GetUID()] = at, true
		}
	}
	return version, nil
}
