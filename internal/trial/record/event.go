package record

import (
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/timeline"
)

// eventWriter records each occurrence of an event once.
type eventWriter struct {
	out *timeline.Writer
	// begun is the start of the trial by the cluster's clock.
	begun time.Time
	clock *clock.Clock
	// counts has how often each event has occurred, by UID.
	counts map[string]int
}

func newEventWriter(out *timeline.Writer, begun time.Time, c *clock.Clock) *eventWriter {
	return &eventWriter{out: out, begun: begun, clock: c, counts: map[string]int{}}
}

func (w *eventWriter) changed(object *unstructured.Unstructured, initial bool) {
	state, _ := object.MarshalJSON() // it was JSON a moment ago
	event, last := readEvent(state)
	uid := string(object.GetUID())
	before := w.counts[uid]
	w.counts[uid] = max(event.Times, before)
	event.Times -= before
	// What the first list holds, and what arrives late, is from before the trial. A node's clock may have been set
	// back.
	if event.Times > 0 && !initial && (last.IsZero() || !last.Before(w.begun.Add(-w.clock.Behind()))) {
		w.out.Add(timeline.Entry{Event: &event})
	}
}

func (w *eventWriter) deleted(object timeline.Object) { delete(w.counts, object.UID) }

// readEvent reads an event of either generation. Times is its whole count so far, and last is when it last occurred.
func readEvent(state []byte) (event timeline.Event, last time.Time) {
	var e corev1.Event
	_ = json.Unmarshal(state, &e) // the API server has validated it
	event = timeline.Event{
		APIVersion: e.InvolvedObject.APIVersion, Kind: e.InvolvedObject.Kind, Namespace: e.InvolvedObject.Namespace,
		Name: e.InvolvedObject.Name,
		Type: e.Type, Reason: e.Reason, Message: e.Message, Source: cmp.Or(e.Source.Component, e.ReportingController),
		Times: max(1, int(e.Count)), Series: e.Series != nil,
	}
	if e.Namespace != event.Namespace {
		event.ListedIn = e.Namespace
	}
	if last = e.LastTimestamp.Time; last.IsZero() {
		last = e.EventTime.Time
	}
	if e.Series != nil {
		event.Times, last = max(event.Times, int(e.Series.Count)), e.Series.LastObservedTime.Time
	}
	return event, last
}
