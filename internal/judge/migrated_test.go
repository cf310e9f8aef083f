package judge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/timeline"
)

// migrated takes the entries for a timeline of version 1.
func migrated(old entries) (now entries) {
	old[0].Start.Version = 1
	migrate := timeline.Migrate(func(e *timeline.Entry) { now = append(now, *e) })
	for _, e := range old {
		migrate(&e)
	}
	return now
}

func TestObjectsOfVersion1(t *testing.T) {
	var thrice entries
	for uid := range 3 {
		state := fmt.Sprintf(`{"apiVersion": "v1", "metadata": {"uid": "%d"}}`, uid)
		thrice = append(thrice, objectAt("", "ConfigMap", "", state), objectAt("", "ConfigMap", "", ""))
	}
	custom := objectAt("", "Service", "", `{"apiVersion": "serving.knative.dev/v1"}`)
	for _, c := range []lineCase{
		{"object: {ref: cm/web}\never: true\ncount: 3", thrice, Bug, ""},
		{"object: {ref: cm/web}", thrice, Fixed, ""},
		{"object: {ref: service/web}", entries{custom}, Fixed, ""},
		{"object: {ref: secret, cel: has(self.metadata.managedFields)}", entries{listen("", "Secret")}, Inconclusive,
			"managedFields"},
	} {
		got := replay(t, orAbsent(t, c.line), migrated(around(c.happened...)))
		assert.Check(t, cmp.Equal(got.Verdict, c.want), c.line)
		assert.Check(t, cmp.Contains(says(got), c.says), c.line)
	}
}

func TestASeriesOfVersion1(t *testing.T) {
	s := orAbsent(t, "event: {reason: FailedScheduling}\ncount: 3")
	const failed = "1 event FailedScheduling; "
	ended := timeline.Entry{At: time.Second, Step: &timeline.Step{Name: "first", Ended: true}}
	for events, want := range map[string]Verdict{failed: Fixed, failed + failed: Inconclusive} {
		recording := slices.Insert(script("1 trigger; "+events+"2 judge; 9 end"), 5, ended)
		assert.Check(t, cmp.Equal(replay(t, s, migrated(recording)).Verdict, want), events)
	}
}

func TestAnAPIFaultOfVersion1NeedsARequest(t *testing.T) {
	s := mustLoad(t, "fixed: [{pod: {name: web, phase: Running}}]")
	fault := func() timeline.Entry {
		return timeline.Entry{At: 3 * time.Second, Fault: &timeline.Fault{Text: "crash", AwaitsRequest: true}}
	}
	hitBy := func(fault string) timeline.Entry {
		return timeline.Entry{At: 3 * time.Second, Request: &timeline.Request{Fault: fault}}
	}
	for name, c := range map[string]struct {
		happened entries
		want     Verdict
	}{
		"a hit":                     {entries{fault(), hitBy("crash")}, Fixed},
		"a hit that is noted first": {entries{hitBy("crash"), fault()}, Fixed},
		"only a recorded write":     {entries{fault(), hitBy("")}, Inconclusive},
		"a hit of another fault":    {entries{fault(), hitBy("delay")}, Inconclusive},
	} {
		end := entries{{At: 4 * time.Second, End: &timeline.End{}}}
		got := replay(t, s, migrated(slices.Concat(script("1 trigger; 1 judge; 2 pod Running"), c.happened, end)))
		assert.Check(t, cmp.Equal(got.Verdict, c.want), name)
		assert.Check(t, cmp.Equal(strings.Contains(got.Reason, "matched no request"), c.want == Inconclusive), name)
	}
}
