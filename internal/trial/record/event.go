package record

import (
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/timeline"
)

// readEvent reads an event of either generation. Times is its whole count so far, and last is when it last occurred.
func readEvent(state []byte) (event timeline.Event, last time.Time) {
	var e corev1.Event
	_ = json.Unmarshal(state, &e) // the API server has validated it
	event = timeline.Event{
		Kind: e.InvolvedObject.Kind, Namespace: e.InvolvedObject.Namespace, Name: e.InvolvedObject.Name,
		Type: e.Type, Reason: e.Reason, Message: e.Message, Source: cmp.Or(e.Source.Component, e.ReportingController),
		Times: max(1, int(e.Count)),
	}
	if last = e.LastTimestamp.Time; last.IsZero() {
		last = e.EventTime.Time
	}
	if e.Series != nil {
		event.Times, last = max(event.Times, int(e.Series.Count)), e.Series.LastObservedTime.Time
	}
	return event, last
}
