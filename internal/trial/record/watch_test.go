package record

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/timeline"
)

// server answers one list and one watch, and then goes away as a restarting API server does.
type server struct {
	version int
	listed  []*unstructured.Unstructured
	changes []watch.Event
}

func (s *server) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(fmt.Sprint(s.version))
	for _, item := range s.listed {
		list.Items = append(list.Items, *item)
	}
	return list, nil
}

func (s *server) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	stream := watch.NewRaceFreeFake()
	for _, change := range s.changes {
		stream.Action(change.Type, change.Object)
	}
	stream.Stop()
	return stream, nil
}

func object(uid string, version int, fields string) *unstructured.Unstructured {
	var o unstructured.Unstructured
	text := fmt.Sprintf(`{"kind": "X", "metadata": {"name": "web", "uid": %q, "resourceVersion": "%d"}, %s}`,
		uid, version, fields)
	if err := o.UnmarshalJSON([]byte(text)); err != nil {
		panic(err)
	}
	return &o
}

func modified(objects ...*unstructured.Unstructured) (changes []watch.Event) {
	for _, o := range objects {
		changes = append(changes, watch.Event{Type: watch.Modified, Object: o})
	}
	return changes
}

func recorded(t *testing.T, kind string, lives ...*server) (w *watcher, entries []*timeline.Entry) {
	t.Helper()
	out, err := timeline.Create(filepath.Join(t.TempDir(), "timeline"), timeline.Start{})
	assert.NilError(t, err)
	w = newWatcher(nil, objectWriter{out}, nil)
	if kind == "Event" {
		w.writer = newEventWriter(out, time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), nil)
	}
	for _, life := range lives {
		w.api = life
		assert.ErrorContains(t, w.listen(t.Context(), func() {}), "closed the watch")
	}
	assert.NilError(t, out.Close())
	assert.NilError(t, timeline.Scan(out.Path(), func(e *timeline.Entry) { entries = append(entries, e) }))
	return w, entries[1:]
}

func TestEachOccurrenceOfAnEventCountsOnce(t *testing.T) {
	combined := object("c", 15, `"message": "(combined from similar events): b", "count": 2`)
	_, entries := recorded(t, "Event", &server{
		version: 10, listed: []*unstructured.Unstructured{object("old", 5, `"message": "old", "count": 7`)},
		changes: modified(
			object("old", 11, `"message": "old", "count": 8`),
			object("late", 12, `"message": "from before the run", "lastTimestamp": "2026-01-01T23:59:59Z"`),
			object("s", 13, `"message": "series"`),
			object("c", 14, `"message": "(combined from similar events): a", "count": 1`), combined,
		),
	}, &server{version: 20, listed: []*unstructured.Unstructured{
		combined,
		object("s", 18, `"message": "series", "series": {"count": 4, "lastObservedTime": "2026-01-02T00:00:09.000000Z"}`),
	}})
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(e.Event.Times, " ", e.Event.Message))
	}
	assert.DeepEqual(t, got, []string{
		"1 old", "1 series", "1 (combined from similar events): a", "1 (combined from similar events): b", "3 series",
	})
}

func TestStatesOutliveARestart(t *testing.T) {
	phase := func(uid string, version int, phase string) *unstructured.Unstructured {
		return object(uid, version, fmt.Sprintf(`"status": {"phase": %q}`, phase))
	}
	last := &server{version: 30, listed: []*unstructured.Unstructured{phase("new", 25, "Pending")}}
	w, entries := recorded(t, "Pod",
		&server{version: 10, changes: modified(phase("a", 11, "Failed"), phase("a", 12, "Running"))}, last)
	var got []string
	for _, e := range entries {
		got = append(got, judge.ViewPod(e.Object.State).Status.Phase)
	}
	assert.DeepEqual(t, got, []string{"Failed", "Running", "", "Pending"})

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.NilError(t, w.sync(ended))
	last.listed, last.version = []*unstructured.Unstructured{phase("new", 31, "Running")}, 31
	assert.ErrorContains(t, w.sync(ended), "behind")
	last.listed = nil
	assert.ErrorContains(t, w.sync(ended), "behind")
}

// balanced has each watch answered by the next server, and by the last from then on.
type balanced struct {
	*server
	next  []*server
	asked []string
}

func (b *balanced) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	answering := b.server
	if b.asked = append(b.asked, options.ResourceVersion); len(b.next) > 0 {
		b.server, b.next = b.next[0], b.next[1:]
	}
	return answering.Watch(ctx, options)
}

func TestAWatchGoesOnFromWhereItWasAfterAFailover(t *testing.T) {
	expired := apierrors.NewResourceExpired("too old").Status()
	for want, last := range map[string]*server{
		"too old":          {changes: []watch.Event{{Type: watch.Error, Object: &expired}}},
		"closed the watch": {},
	} {
		synctest.Test(t, func(t *testing.T) {
			out, err := timeline.Create(filepath.Join(t.TempDir(), "timeline"), timeline.Start{})
			assert.NilError(t, err)
			defer out.Close()
			api := &balanced{
				server: &server{version: 10, changes: modified(object("a", 11, `"spec": {}`))},
				next:   []*server{{changes: modified(object("a", 12, `"spec": {}`))}, last},
			}
			w := newWatcher(api, objectWriter{out}, nil)
			w.failsOver = true
			assert.ErrorContains(t, w.listen(t.Context(), func() {}), want)
			assert.DeepEqual(t, api.asked[:3], []string{"10", "11", "12"})
			assert.Equal(t, len(api.asked) == 3, want == "too old")
		})
	}
}
