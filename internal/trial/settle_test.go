package trial

import (
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/timeline"
)

func TestWhenThingsHaveSettled(t *testing.T) {
	object := func(kind, uid, state string) timeline.Entry {
		o := &timeline.Object{Kind: kind, UID: uid, Name: uid, Namespace: "a"}
		if state != "" {
			o.State = []byte(state)
		}
		return timeline.Entry{Object: o}
	}
	pod := func(ready string, restarts int) timeline.Entry {
		return object("Pod", "operator", fmt.Sprintf(`{"status": {"phase": "Running", "conditions": [{"type": "Ready",
			"status": %q}], "containerStatuses": [{"restartCount": %d}]}}`, ready, restarts))
	}
	write := func(resource string) timeline.Entry {
		return timeline.Entry{Request: &timeline.Request{
			Client: "pod/operator", ClientNamespace: "a", Verb: "update", Resource: resource,
		}}
	}
	fault := func(f timeline.Fault) timeline.Entry { return timeline.Entry{Fault: &f} }
	kill := fault(timeline.Fault{Text: "kill deployment/operator"})
	note, child := object("ConfigMap", "note", "{}"), `{"metadata": {"ownerReferences": [{"uid": "note"}]}}`
	const dying = `{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}`
	always := func(e timeline.Entry) map[int]timeline.Entry {
		all := map[int]timeline.Entry{}
		for second := range 60 {
			all[second] = e
		}
		return all
	}
	type at = map[int]timeline.Entry
	for name, c := range map[string]struct {
		entries at
		want    string
	}{
		"nothing happens":         {nil, "settled at 4"},
		"an object changes":       {at{3: note, 5: note}, "settled at 8"},
		"it keeps changing":       {always(note), "expired at 11"},
		"a write changes nothing": {always(write("tickets/status")), "settled at 5"},
		"a lease is renewed":      {always(object("Lease", "lock", "{}")), "settled at 4"},
		"a pod is not ready":      {at{2: pod("False", 0)}, "expired at 11"},
		"a kill shows late":       {at{2: pod("True", 0), 3: kill, 8: pod("True", 1)}, "settled at 11"},
		"the lease has to run out": {at{2: pod("True", 0), 3: write("leases"), 4: pod("True", 1),
			9: write("leases")}, "settled at 12"},
		"a fault outlasts the time": {at{2: fault(timeline.Fault{ID: 1, Timed: true}),
			30: fault(timeline.Fault{ID: 1, Undone: true})}, "settled at 33"},
		"the collector is late": {
			at{2: object("Secret", "child", child), 3: object("ConfigMap", "note", ""),
				25: object("Secret", "child", "")},
			"settled at 28",
		},
		"a namespace is emptied": {
			at{2: object("Namespace", "tenant", dying), 15: object("Namespace", "tenant", "")}, "settled at 18",
		},
		"a namespace is stuck":   {at{2: object("Namespace", "tenant", dying)}, "settled at 42"},
		"no lease is seen again": {at{2: pod("True", 0), 3: write("leases"), 4: pod("True", 1)}, "settled at 44"},
		"a watch is lost":        {at{2: {Gap: &timeline.Gap{Source: timeline.Source{Kind: "Pod"}}}}, "expired at 11"},
	} {
		s, got := newSettling(3*time.Second, 10*time.Second, clusterLag), ""
		s.Observe(&timeline.Entry{At: time.Second, Step: &timeline.Step{}})
		for second := 2; got == "" && second < 60; second++ {
			e := c.entries[second]
			e.At = time.Duration(second) * time.Second
			if s.Observe(&e); s.Settled(e.At) {
				got = fmt.Sprint("settled at ", second)
			} else if s.Expired(e.At) {
				got = fmt.Sprint("expired at ", second)
			}
		}
		assert.Check(t, cmp.Equal(got, c.want), name)
	}
}
