package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
)

// inventory is every object of a cluster. An operator may make or change anything, so nothing less will do.
type inventory map[types.UID]item

type item struct {
	resource kube.Resource
	object   *unstructured.Unstructured
	// content changes with all but the bookkeeping, and what Kubernetes itself writes to the status.
	content string
}

func (i item) String() string { return strings.ToLower(i.resource.Kind) + "/" + i.object.GetName() }

func (all inventory) hasNodeOf(pod *unstructured.Unstructured) bool {
	name, _, _ := unstructured.NestedString(pod.Object, "spec", "nodeName")
	return slices.ContainsFunc(slices.Collect(maps.Values(all)),
		func(i item) bool { return i.resource == kube.Nodes && i.object.GetName() == name })
}

// unwatchedKinds change by themselves, or are views of others.
var unwatchedKinds = []string{"Event", "ComponentStatus"}

// selfChanging says whether the control plane keeps writing to an object, which holds a lock.
func selfChanging(kind string, object *unstructured.Unstructured) bool {
	lock := object.GetAnnotations()["control-plane.alpha.kubernetes.io/leader"] != ""
	return lock || kind == "Lease"
}

// selfRestoring says whether a component makes an object again as it wants it, at a time of its own. Those of
// a cluster that has just started may come or change during its first trial.
func selfRestoring(kind string, object *unstructured.Unstructured) bool {
	switch kind {
	case "Pod":
		return object.GetNamespace() == metav1.NamespaceSystem &&
			object.GetAnnotations()["kubernetes.io/config.mirror"] != ""
	case "Endpoints", "EndpointSlice":
		return object.GetNamespace() == metav1.NamespaceDefault && object.GetName() == "kubernetes"
	}
	return false
}

func takeInventory(ctx context.Context, api *kube.Client) (inventory, error) {
	served, err := api.Served(ctx)
	if err != nil {
		return nil, err
	}
	return inventoryOf(ctx, api, served)
}

func inventoryOf(ctx context.Context, api *kube.Client, served []kube.Resource) (inventory, error) {
	all, listed := inventory{}, map[schema.GroupResource]bool{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for _, resource := range served {
		if listed[resource.GroupResource()] || slices.Contains(unwatchedKinds, resource.Kind) {
			continue
		}
		listed[resource.GroupResource()] = true
		group.Go(func() error {
			list, err := api.In(resource, "").List(ctx, metav1.ListOptions{})
			if apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err) {
				return nil // reviews are not stored, and a definition may just have gone
			} else if err != nil {
				return fmt.Errorf("listing %s: %w", resource.Resource, err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, object := range list.Items {
				if !selfRestoring(resource.Kind, &object) {
					all[object.GetUID()] = item{resource, &object, contentOf(resource.Kind, object.DeepCopy())}
				}
			}
			return nil
		})
	}
	return all, group.Wait()
}

func contentOf(kind string, object *unstructured.Unstructured) string {
	if selfChanging(kind, object) {
		return ""
	}
	status, _, _ := unstructured.NestedMap(object.Object, "status")
	delete(object.Object, "status")
	if kind == "Node" {
		object.Object["status"] = lastingStatus(status)
	}
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	text, _ := object.MarshalJSON() // it was JSON a moment ago
	return cache.Key(string(text))
}

// lastingStatus is the part of a Node's status that its kubelet keeps as it finds it.
func lastingStatus(status map[string]any) map[string]any {
	var node corev1.NodeStatus
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(status, &node) // it came from the API server
	var conditions []string
	for _, c := range node.Conditions {
		conditions = append(conditions, fmt.Sprint(c.Type, c.Status))
	}
	return map[string]any{
		"capacity": status["capacity"], "allocatable": status["allocatable"], "conditions": fmt.Sprint(conditions),
	}
}

// Reset puts the cluster back as it was before the trial, or says why that cannot be done.
func (t *Trial) Reset(ctx context.Context) error {
	if t.before == nil {
		return errors.New("its objects could not be listed")
	}
	defer progress.Phase(ctx, "reset")()
	defer t.clock.Hold()()
	ctx, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(30*time.Second))
	defer cancel()
	api := t.config.Cluster.API()
	defer api.ForgetKinds()
	var now inventory
	var added []item
	err := kube.Poll(ctx, 100*time.Millisecond, func() (err error) {
		// Listing every kind is costly, so that waits until those that were left are gone.
		var left []kube.Resource
		for _, i := range added {
			left = append(left, i.resource)
		}
		if now, err = inventoryOf(ctx, api, left); err == nil && len(t.added(now)) == 0 {
			now, err = takeInventory(ctx, api)
		}
		if err != nil {
			return err
		}
		if added = t.added(now); len(added) == 0 {
			return nil
		}
		return errors.Join(fmt.Errorf("%s is still there", added[0]), deleteAll(ctx, api, added, t.before))
	})
	if err != nil {
		return err
	}
	for uid, before := range t.before {
		// Those of earlier runs may have been on their way out.
		ofRuns := strings.HasPrefix(before.object.GetNamespace(), "run-") || before.resource == kube.Namespaces &&
			strings.HasPrefix(before.object.GetName(), "run-")
		if now[uid].content != before.content && !ofRuns {
			return fmt.Errorf("the run changed %s, which the cluster had before", before)
		}
	}
	return nil
}

// added lists the objects that are new, in the order in which they can go.
func (t *Trial) added(now inventory) (added []item) {
	for uid, found := range now {
		_, known := t.before[uid]
		ofNode := found.resource.Kind == "Lease" &&
			slices.Contains([]string{"kube-system", "kube-node-lease"}, found.object.GetNamespace()) &&
			(strings.HasPrefix(found.object.GetName(), "apiserver-") || len(found.object.GetOwnerReferences()) > 0)
		if !known && !ofNode {
			added = append(added, found)
		}
	}
	// Webhooks would refuse the other deletions, and in a namespace that is going nothing can be made again.
	rank := func(i item) int {
		switch {
		case i.resource.Group == "admissionregistration.k8s.io":
			return 0
		case i.resource == kube.Namespaces:
			return 1
		case i.resource.Kind == "CustomResourceDefinition":
			return 3
		}
		return 2
	}
	slices.SortFunc(added, func(a, b item) int { return rank(a) - rank(b) })
	return added
}

// promptly gives a pod a second, and waits for nothing that an object owns.
var promptly = metav1.DeleteOptions{
	GracePeriodSeconds: new(int64(1)), PropagationPolicy: new(metav1.DeletePropagationBackground),
}

// deleteAll takes finalizers off, since their controller is going too. Pods are left to their kubelet, if they have
// one.
func deleteAll(ctx context.Context, api *kube.Client, items []item, before inventory) (problems error) {
	for _, i := range items {
		in, name := api.In(i.resource, i.object.GetNamespace()), i.object.GetName()
		emptied := !slices.ContainsFunc(items, func(other item) bool { return other.object.GetNamespace() == name })
		var err error
		switch deleted := i.object.GetDeletionTimestamp() != nil; {
		case i.resource == kube.Pods && len(i.object.GetFinalizers()) == 0 && !before.hasNodeOf(i.object):
			err = in.Delete(ctx, name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
		case !deleted, i.resource == kube.Pods && len(i.object.GetFinalizers()) == 0:
			err = in.Delete(ctx, name, promptly)
		case len(i.object.GetFinalizers()) > 0 && i.resource.Kind != "CustomResourceDefinition":
			_, err = in.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`),
				metav1.PatchOptions{})
		case i.resource == kube.Namespaces && emptied:
			// The namespace controller would first wait five seconds.
			if err = api.In(kube.Events, name).DeleteCollection(ctx, promptly, metav1.ListOptions{}); err == nil {
				unstructured.RemoveNestedField(i.object.Object, "spec", "finalizers")
				_, err = in.Update(ctx, i.object, metav1.UpdateOptions{}, "finalize")
			}
		}
		problems = errors.Join(problems, kube.IgnoreNotFound(err))
	}
	return problems
}
