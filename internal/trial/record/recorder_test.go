package record_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
	"github.com/relapse-project/relapse/internal/trial"
)

// seenOrNot ends a scenario's steps with a pause of 10s. Its verdict is bug if something was seen, and otherwise fixed.
func seenOrNot(observation string) string {
	return fmt.Sprintf(`
  - {sleep: 10s, name: pause}
bug: [{%s}]
fixed: [{%[1]s, absent: true, for: 1s}, {step: {name: pause, exitCode: 0}}]
timeout: 5s
`, observation)
}

// recordTrial runs a scenario, and has something happen to its cluster after 5s.
func recordTrial(
	t *testing.T,
	b *fake.Backend,
	text string,
	happen func(*fake.Cluster),
) (judge.Outcome, []*timeline.Entry) {
	t.Helper()
	cluster, dir := b.Start(1), t.TempDir()
	s := fake.Scenario(t, text)
	happened := make(chan struct{})
	time.AfterFunc(5*time.Second, func() {
		happen(cluster)
		close(happened)
	})
	outcome := trial.Run(t.Context(), trial.Config{Scenario: s, Cluster: cluster, Dir: dir}).Outcome
	<-happened
	var entries []*timeline.Entry
	assert.NilError(
		t,
		timeline.Scan(
			filepath.Join(dir, result.TimelineFile),
			func(e *timeline.Entry) { entries = append(entries, e) },
		),
	)
	return outcome, entries
}

func putEvent(c *fake.Cluster, namespace string) {
	c.Server.Put(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: e, namespace: %s}, reason: Broke,
involvedObject: {apiVersion: v1, kind: Pod, name: web, namespace: %[1]s}}`, namespace))
}

func TestANamespaceFromSaveAsIsRecorded(t *testing.T) {
	for observation, happen := range map[string]func(c *fake.Cluster, namespace string){
		"object: {ref: configmap/x, namespace: ((ns))}": func(c *fake.Cluster, namespace string) {
			c.Server.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: ` + namespace + `}}`)
		},
		"pod: {name: web, phase: Failed, namespace: ((ns))}": func(c *fake.Cluster, namespace string) {
			c.Server.Put(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: ` + namespace + `},
status: {phase: Failed}}`)
		},
		"event: {reason: Broke, namespace: ((ns))}": putEvent,
		"log: {pod: web, message: broke, namespace: ((ns))}": func(c *fake.Cluster, namespace string) {
			c.Machines[0].PrintPod(namespace, "web", "it broke")
		},
	} {
		for namespace, isBug := range map[string]bool{"shop": true, "other": false} {
			synctest.Test(t, func(t *testing.T) {
				text := "steps:\n  - {exec: {in: node, command: [echo, shop]}, saveAs: ns}" + seenOrNot(observation)
				got, _ := recordTrial(t, fake.New(t), text, func(c *fake.Cluster) { happen(c, namespace) })
				assert.Check(
					t,
					(got.Verdict == judge.Bug) == isBug && got.Verdict != judge.Error,
					"%s in %s: %+v",
					observation,
					namespace,
					got,
				)
			})
		}
	}
}

func TestTwoWatchesOfOneKindHaveSeparateGaps(t *testing.T) {
	const own, other = "/api/v1/namespaces/run-1/events", "/api/v1/namespaces/default/events"
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		b := fake.New(t)
		b.Intercept = func(_ context.Context, call fake.Call) error {
			if down.Load() && call.Name == "GET "+own {
				return fake.ErrInjected
			}
			return nil
		}
		_, entries := recordTrial(
			t,
			b,
			"isolation: namespace\nsteps:"+seenOrNot("event: {reason: Broke}"),
			func(c *fake.Cluster) {
				down.Store(true)
				c.Server.CloseWatches(own)
				time.Sleep(time.Second)
				c.Server.CloseWatches(other)
				time.Sleep(time.Second)
				down.Store(false)
			},
		)
		var gaps []string
		for _, e := range entries {
			if e.Gap != nil {
				gaps = append(gaps, fmt.Sprint(e.Gap.Source.Namespace, " closed=", e.Gap.Closed))
			}
		}
		assert.DeepEqual(
			t,
			gaps,
			[]string{"run-1 closed=false", "default closed=false", "default closed=true", "run-1 closed=true"},
		)
	})
}

func TestAnEventInAGapIsFoundAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, _ := recordTrial(t, fake.New(t), "steps:"+seenOrNot("event: {reason: Broke}"), func(c *fake.Cluster) {
			c.Server.CloseWatches("/api/v1/events")
			time.Sleep(50 * time.Millisecond)
			putEvent(c, "run-1")
		})
		assert.Equal(t, got.Verdict, judge.Bug, "%+v", got)
	})
}

func TestAJournalGoesOnWhereItWasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := `
steps:
  - exec: {in: node, command: [logger, app, before]}
  - sleep: 1s
  - {fault: {kill: node, for: 6s}, trigger: true}` + seenOrNot("journal: {message: unseen}")
		got, entries := recordTrial(
			t,
			fake.New(t),
			text,
			func(c *fake.Cluster) { c.Machines[0].Print("app", "unseen") },
		)
		var lines []string
		for _, e := range entries {
			if e.Journal != nil {
				lines = append(lines, e.Journal.Message)
			}
		}
		assert.Check(t, cmp.DeepEqual(lines, []string{"before", "unseen"}))
		assert.Equal(t, got.Verdict, judge.Bug, "%+v", got)
	})
}

func TestAKindThatSomethingElseDefinesIsNeverTakenForAbsent(t *testing.T) {
	define := func(c *fake.Cluster) {
		c.Server.Put(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: widgets.example.com},
spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}}}`)
		c.Server.Put(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: run-1}}`)
	}
	text := "steps:\n  - exec: {in: node, command: [echo]}" + seenOrNot("object: {ref: widget.example.com/w}")
	synctest.Test(t, func(t *testing.T) {
		got, _ := recordTrial(t, fake.New(t), text, define)
		assert.Equal(t, got.Verdict, judge.Bug, "%+v", got)
	})
	synctest.Test(t, func(t *testing.T) {
		got, _ := recordTrial(t, fake.New(t), text, func(*fake.Cluster) {})
		assert.Check(t, got.Verdict == judge.Error && strings.Contains(got.Reason, "serves no kind"), "%+v", got)
	})
}

func TestASideContainersLinesAreRecordedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := `
sidecars: [{name: db, image: busybox}]
steps:
  - exec: {in: sidecar/db, command: [logger, db, one]}
  - fault: {stop: sidecar/db, for: 1s}
  - sleep: 2s
  - exec: {in: sidecar/db, command: [logger, db, two]}` + seenOrNot("log: {sidecar: db, message: three}")
		got, entries := recordTrial(t, fake.New(t), text, func(*fake.Cluster) {})
		var lines []string
		for _, e := range entries {
			if e.Log != nil {
				lines = append(lines, e.Log.Message)
			}
		}
		assert.Check(t, cmp.DeepEqual(lines, []string{"one", "two"}))
		assert.Equal(t, got.Verdict, judge.Fixed, "%+v", got)
	})
}
