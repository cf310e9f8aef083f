package record

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/timeline"
)

type lister interface {
	List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// watcher records every state of one kind.
type watcher struct {
	api   lister
	kind  string
	begun time.Time
	out   *timeline.Writer

	mu    sync.Mutex
	known map[types.UID]knownObject
	// version is how far the recording has got. It is 0 before the first list.
	version uint64
}

type knownObject struct {
	namespace, name string
	version         uint64
	// count is how often an event has occurred.
	count int
}

func newWatcher(api lister, kind string, begun time.Time, out *timeline.Writer) *watcher {
	return &watcher{api: api, kind: kind, begun: begun, out: out, known: map[types.UID]knownObject{}}
}

// revision reads a resource version as what it is in every kind cluster: etcd's revision.
func revision(text string) uint64 {
	number, _ := strconv.ParseUint(text, 10, 64)
	return number
}

func (w *watcher) listen(ctx context.Context, ready func()) error {
	list, err := w.api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	w.reconcile(list)
	for {
		stream, err := w.api.Watch(ctx, metav1.ListOptions{ResourceVersion: fmt.Sprint(w.version), AllowWatchBookmarks: true})
		if err != nil {
			return err
		}
		ready()
		ready = func() {}
		opened := time.Now()
		if err := w.follow(stream); err != nil {
			return err
		}
		// The server ends a sound watch after half an hour or more, and the next one misses nothing.
		if time.Since(opened) < 10*time.Minute {
			return errors.New("the API server closed the watch")
		}
	}
}

func (w *watcher) follow(stream watch.Interface) error {
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		w.mu.Lock()
		if event.Type != watch.Bookmark {
			w.record(object) // a deletion carries the last state, which may be news too
		}
		if event.Type == watch.Deleted {
			w.forget(object.GetUID())
		}
		w.version = revision(object.GetResourceVersion())
		w.mu.Unlock()
	}
	return nil
}

// reconcile records what differs from the last that was seen. Deletions go first, since a name may have been reused.
func (w *watcher) reconcile(list *unstructured.UnstructuredList) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, uid := range w.missingFrom(list) {
		w.forget(uid)
	}
	for i := range list.Items {
		w.record(&list.Items[i])
	}
	w.version = revision(list.GetResourceVersion())
}

func (w *watcher) missingFrom(list *unstructured.UnstructuredList) []types.UID {
	listed := map[types.UID]bool{}
	for _, item := range list.Items {
		listed[item.GetUID()] = true
	}
	var missing []types.UID
	for uid, object := range w.known {
		if !listed[uid] && object.version <= revision(list.GetResourceVersion()) {
			missing = append(missing, uid)
		}
	}
	return missing
}

func (w *watcher) record(object *unstructured.Unstructured) {
	before := w.known[object.GetUID()]
	now := knownObject{namespace: object.GetNamespace(), name: object.GetName(), version: revision(object.GetResourceVersion())}
	if now.version == before.version {
		return
	}
	object.SetManagedFields(nil)
	state, _ := object.MarshalJSON() // it was JSON a moment ago
	if w.kind != kube.Events.Kind {
		w.out.Add(timeline.Entry{Object: &timeline.Object{Kind: w.kind, Namespace: now.namespace, Name: now.name, State: state}})
	} else {
		event, last := readEvent(state)
		now.count, event.Times = max(event.Times, before.count), event.Times-before.count
		// What the first list holds, and what arrives late, is from before the run.
		if event.Times > 0 && w.version != 0 && (last.IsZero() || !last.Before(w.begun)) {
			w.out.Add(timeline.Entry{Event: &event})
		}
	}
	w.known[object.GetUID()] = now
}

func (w *watcher) forget(uid types.UID) {
	if object := w.known[uid]; w.kind != kube.Events.Kind {
		w.out.Add(timeline.Entry{Object: &timeline.Object{Kind: w.kind, Namespace: object.namespace, Name: object.name}})
	}
	delete(w.known, uid)
}

// sync reads the present state, and waits for the watch to get that far.
func (w *watcher) sync(ctx context.Context) error {
	list, err := w.api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var newest uint64
	for _, item := range list.Items {
		newest = max(newest, revision(item.GetResourceVersion()))
	}
	return kube.Poll(ctx, 2*time.Millisecond, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.version < newest || len(w.missingFrom(list)) > 0 {
			return errors.New("the watch is behind")
		}
		return nil
	})
}
