package record

import (
	"cmp"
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

	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/timeline"
)

type lister interface {
	List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// writer puts what a watcher sees into the timeline.
type writer interface {
	// changed gets each new state. initial is set for those that were there before the watch.
	changed(object *unstructured.Unstructured, initial bool)
	deleted(object timeline.Object)
}

// watcher follows every state of one kind.
type watcher struct {
	api    lister
	writer writer
	clock  *clock.Clock
	// failsOver is set if another API server can take up a watch that one has lost.
	failsOver bool

	mu    sync.Mutex
	known map[types.UID]knownObject
	// version is how far the recording has got. It is 0 before the first list.
	version uint64
}

type knownObject struct {
	identity timeline.Object
	version  uint64
}

func newWatcher(api lister, w writer, c *clock.Clock) *watcher {
	return &watcher{api: api, writer: w, clock: c, known: map[types.UID]knownObject{}}
}

func (r *Recorder) newWatcher(api lister, w writer) *watcher {
	made := newWatcher(api, w, r.clock)
	made.failsOver = r.Cluster.Info().Balancer != nil
	return made
}

func identityOf(object *unstructured.Unstructured) timeline.Object {
	return timeline.Object{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(),
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: string(object.GetUID()),
	}
}

// objectWriter records each state whole, as the API server gave it.
type objectWriter struct{ out *timeline.Writer }

func (w objectWriter) changed(object *unstructured.Unstructured, _ bool) {
	entry := identityOf(object)
	entry.State, _ = object.MarshalJSON() // it was JSON a moment ago
	w.out.Add(timeline.Entry{Object: &entry})
}

func (w objectWriter) deleted(object timeline.Object) { w.out.Add(timeline.Entry{Object: &object}) }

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
	ready = sync.OnceFunc(ready)
	for tries := 0; ; tries++ {
		opened := w.clock.Now()
		stream, err := w.api.Watch(ctx,
			metav1.ListOptions{ResourceVersion: fmt.Sprint(w.version), AllowWatchBookmarks: true})
		if err == nil {
			ready()
			err = w.follow(stream)
		}
		lasted := w.clock.Since(opened)
		// The server ends a sound watch after half an hour or more, and the next one misses nothing.
		if err == nil && lasted >= 10*time.Minute {
			continue
		}
		if stream != nil && lasted > failoverTries*retryPause {
			tries = 0
		}
		// Nor does one on another server, which refuses a version that it no longer has.
		tooOld := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		if !w.failsOver || tooOld || tries >= failoverTries || w.clock.Sleep(ctx, retryPause) != nil {
			return cmp.Or(err, errors.New("the API server closed the watch"))
		}
	}
}

// failoverTries is how often in a row a watch is taken up again, before its loss is a gap.
const failoverTries = 10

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
	version := revision(object.GetResourceVersion())
	if before, known := w.known[object.GetUID()]; known && before.version == version {
		return
	}
	w.known[object.GetUID()] = knownObject{identityOf(object), version}
	w.clock.Stir()
	w.writer.changed(object, w.version == 0)
}

func (w *watcher) forget(uid types.UID) {
	w.writer.deleted(w.known[uid].identity)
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
