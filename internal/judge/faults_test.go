package judge

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

type entries = []timeline.Entry

// around puts what happened into the last step of a run that listens to all the usual sources, and is judged for a
// minute.
func around(happened ...timeline.Entry) entries {
	all := entries{{Start: &timeline.Start{Namespace: "own"}}}
	for _, kind := range []string{"Event", "Pod", "ConfigMap", "Service"} {
		all = append(all, listen("v1", kind))
	}
	all = append(all,
		timeline.Entry{
			Listen: &timeline.Listen{Source: timeline.Source{Node: "n"}, Journal: true, Namespaces: []string{"own"}},
		},
		timeline.Entry{Step: &timeline.Step{Name: "first"}})
	if !slices.ContainsFunc(happened, func(e timeline.Entry) bool { return e.Step != nil && !e.Step.Ended }) {
		all = append(all, lastStep)
	}
	return slices.Concat(all, happened, entries{
		{Step: &timeline.Step{Name: "first", Ended: true}}, {Judging: &timeline.Mark{}},
		{At: time.Minute, End: &timeline.End{}},
	})
}

var lastStep = timeline.Entry{Step: &timeline.Step{Index: 1, Name: "last"}}

func listen(apiVersion, kind string) timeline.Entry {
	return timeline.Entry{Listen: &timeline.Listen{Source: timeline.Source{APIVersion: apiVersion, Kind: kind}}}
}

func event(reason, message string, changes ...func(*timeline.Event)) timeline.Entry {
	e := &timeline.Event{
		APIVersion: "v1", Kind: "Pod", Namespace: "own", Name: "web", Source: "kubelet", Reason: reason,
		Message: message, Times: 1,
	}
	for _, change := range changes {
		change(e)
	}
	return timeline.Entry{Event: e}
}

func times(n int) func(*timeline.Event) { return func(e *timeline.Event) { e.Times = n } }
func inSeries(e *timeline.Event)        { e.Series = true }

func about(apiVersion, kind, namespace string) func(*timeline.Event) {
	return func(e *timeline.Event) { e.APIVersion, e.Kind, e.Namespace = apiVersion, kind, namespace }
}

// objectAt is a state of the object web, or with no state its deletion.
func objectAt(apiVersion, kind, uid, state string) timeline.Entry {
	o := &timeline.Object{APIVersion: apiVersion, Kind: kind, UID: uid, Namespace: "own", Name: "web"}
	if state != "" {
		o.State = json.RawMessage(state)
	}
	return timeline.Entry{Object: o}
}

func configMap(uid, state string) timeline.Entry { return objectAt("v1", "ConfigMap", uid, state) }
func podState(state string) timeline.Entry       { return objectAt("v1", "Pod", "1", state) }

func printed(output string) timeline.Entry {
	return timeline.Entry{Step: &timeline.Step{Index: 1, Name: "last", Ended: true, Output: output}}
}

func kubeletSays(message string) timeline.Entry {
	return timeline.Entry{Journal: &timeline.Line{Node: "n", Unit: "kubelet", Message: message}}
}

// orAbsent is the scenario that is most easily wrong: bug is one line, and fixed is its absence.
func orAbsent(t testing.TB, line string) *scenario.Scenario {
	t.Helper()
	indented := strings.ReplaceAll(line, "\n", "\n  ")
	return mustLoad(t,
		fmt.Sprintf("bug:\n- %s\n  for: 1s\nfixed:\n- step: {name: first}\n- %[1]s\n  absent: true\n  for: 5s\n", indented))
}

type lineCase struct {
	line     string
	happened entries
	want     Verdict
	says     string
}

func checkLines(t *testing.T, masked bool, cases []lineCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.line, func(t *testing.T) {
			recording := around(c.happened...)
			recording[len(recording)-1].End.Masked = masked
			got := replay(t, orAbsent(t, c.line), recording)
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
			assert.Check(t, cmp.Contains(says(got), c.says))
		})
	}
}

func TestEveryObservationHasAMatcher(t *testing.T) {
	assert.DeepEqual(t, slices.Sorted(maps.Keys(matchers)), slices.Sorted(slices.Values(scenario.ObservationActions())))
}

func TestOnlyWhatWasRecordedIsJudged(t *testing.T) {
	const lacks = "which the recording does not hold"
	eventObjects, late := listen("v1", "Event"), listen("example.com/v1", "Widget")
	eventObjects.Listen.Source.EventObjects, late.Listen.Late = true, true
	scheduled := entries{eventObjects, event("Scheduled", ""), objectAt("v1", "Event", "1", `{"reason": "Scheduled"}`)}
	node := event("Rebooted", "", about("", "Node", ""), func(e *timeline.Event) { e.ListedIn = "default" })
	gap := func(source timeline.Source, closed bool) timeline.Entry {
		return timeline.Entry{Gap: &timeline.Gap{Source: source, Closed: closed}}
	}
	pods := timeline.Source{Kind: "Pod", APIVersion: "v1"}
	own, system, twice := pods, pods, timeline.Source{Kind: "Pod"}
	own.Namespace, system.Namespace = "own", "kube-system"
	checkLines(t, false, []lineCase{
		{`object: {ref: event, cel: 'self.reason == "Scheduled"'}`, scheduled, Bug, ""},
		{`object: {ref: event, cel: 'self.reason == "Scheduled"'}`, scheduled[1:2], Inconclusive, lacks},
		{"event: {reason: Scheduled}\ncount: 2", scheduled, Fixed, ""},
		{"object: {ref: cm, cel: has(self.metadata.managedFields)}",
			entries{configMap("1", `{"metadata": {"managedFields": []}}`)}, Bug, ""},
		{"log: {pod: dns, namespace: kube-system, message: x}", nil, Inconclusive, lacks},
		{"event: {object: node, namespace: default, reason: Rebooted}", entries{node}, Bug, ""},
		{"event: {namespace: default, reason: Rebooted}", entries{node}, Bug, ""},
		{"event: {namespace: kube-system, reason: Rebooted}", entries{node}, Fixed, ""},

		{"object: {ref: widget.example.com}", entries{late}, Fixed, ""},
		{"object: {ref: widget.example.com}\never: true", entries{late}, Inconclusive, "began late"},
		{"object: {ref: widget.example.com}\never: true\nsince: last", entries{late, lastStep}, Fixed, ""},
		{"object: {ref: widget.example.com}\never: true", entries{late, objectAt("example.com/v1", "Widget", "1", "{}")},
			Bug, ""},

		{"pod: {name: web}", entries{gap(system, false)}, Fixed, ""},
		{"pod: {name: web}", entries{gap(own, false), gap(system, false), gap(system, true)}, Inconclusive, "gap"},
		{"pod: {name: web}", entries{gap(twice, false), gap(twice, false), gap(twice, true)}, Inconclusive, "gap"},
		{"pod: {name: web}", entries{gap(twice, false), gap(twice, false), gap(twice, true), gap(twice, true)}, Fixed, ""},
		{"event: {reason: A}", entries{gap(eventObjects.Listen.Source, false)}, Fixed, ""},
		{"journal: {message: x}", entries{gap(timeline.Source{Node: "n"}, false)}, Inconclusive, "gap in the journal"},
	})
}

func TestASavedValueThatCannotBeJudged(t *testing.T) {
	s := loadWhole(t, "steps: [{sleep: 1s, name: first, saveAs: x}, {sleep: 1s, name: last}]\n"+
		"bug: [{pod: {name: ((x))}}]\nfixed: [{log: {pod: web, namespace: ((x)), message: a}}]")
	for value, want := range map[string]string{
		"": "((x)) is empty", "elsewhere": "a container's log", timeline.Mask: "the secret in ((x))",
	} {
		recording := around(podState("{}"))
		recording[len(recording)-2].Judging.Vars, recording[len(recording)-1].End.Masked = map[string]string{"x": value}, true
		got := replay(t, s, recording)
		assert.Check(t, cmp.Equal(got.Verdict, Inconclusive), value)
		assert.Check(t, cmp.Contains(says(got), want))
	}
}

func TestObjectsAreToldApart(t *testing.T) {
	const knative, a, b = "serving.knative.dev/v1", "a.example.com/v1", "b.example.com/v1"
	thrice := entries{
		configMap("1", "{}"), configMap("1", ""), configMap("2", "{}"), configMap("2", ""), configMap("3", "{}"),
	}
	const changed = "object: {ref: cm, cel: self.data.n != oldSelf.data.n}\never: true"
	one, two := `{"data": {"n": "1"}}`, `{"data": {"n": "2"}}`
	services := entries{listen(knative, "Service"), objectAt(knative, "Service", "1", "{}")}
	widgets := entries{listen(a, "Widget"), listen(b, "Widget"), objectAt(a, "Widget", "1", "{}")}
	checkLines(t, false, []lineCase{
		{"object: {ref: cm/web}\never: true\ncount: 3", thrice, Bug, ""},
		{"object: {ref: cm/web}\never: true\ncount: 2", entries{configMap("1", one), configMap("1", two)}, Fixed, ""},
		{changed, entries{configMap("1", one), configMap("1", two)}, Bug, ""},
		{changed, entries{configMap("1", one), configMap("2", two)}, Inconclusive, "made again"},
		{changed + "\nsince: last", entries{configMap("1", one), configMap("1", two), lastStep}, Fixed, ""},

		{"object: {ref: service/web}", services, Fixed, ""},
		{"object: {ref: service.serving.knative.dev/web}", services, Bug, ""},
		{"object: {ref: widget.a.example.com}", widgets, Bug, ""},
		{"object: {ref: widget.b.example.com}", widgets, Fixed, ""},
		{"object: {ref: widget.c.example.com}", widgets, Inconclusive, "the kind widget.c.example.com"},
		{"event: {object: service/web}", entries{event("A", "", about(knative, "Service", "own"))}, Fixed, ""},
		{"event: {object: service.serving.knative.dev/web}", entries{event("A", "", about(knative, "Service", "own"))},
			Bug, ""},
		{"event: {object: deploy/web}", entries{event("A", "", about("extensions/v1beta1", "Deployment", "own"))}, Bug, ""},
		{"event: {object: deployments.v1.apps/web}", entries{event("A", "", about("apps/v1", "Deployment", "own"))}, Bug, ""},
	})
}

func TestNearMisses(t *testing.T) {
	const nearly = "nearly matches"
	pulled := entries{event("Pulled", `Successfully pulled image "busybox" in 1s (2s including waiting) --wait`)}
	waiting := entries{
		podState(`{"status": {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}}`),
	}
	checkLines(t, false, []lineCase{
		{"step: {name: last, output: '^0$'}", entries{printed("0\n")}, Bug, ""},
		{"step: {name: last, output: '^0$'}", entries{printed("0\r\n")}, Bug, ""},
		{`step: {name: last, output: '^0\n$'}`, entries{printed("0\n")}, Bug, ""},
		{"step: {name: last, output: '^0$'}", entries{printed("10\n")}, Fixed, ""},
		{"step: {name: last, output: '^0$'}", entries{printed("warning\n0\n")}, Inconclusive, nearly},
		{"step: {name: last, output: '^0$'}", entries{printed("   0\n")}, Inconclusive, nearly},
		{"step: {name: last, output: '^$'}", entries{printed("one\ntwo\n")}, Fixed, ""},
		{"step: {name: last, output: '^ok$'}", entries{printed("not ok\n")}, Fixed, ""},
		{"event:\n  message: |\n    Successfully pulled", pulled, Bug, ""},
		{"event:\n  message: >\n    Successfully\n    pulled", pulled, Bug, ""},
		{"event:\n  message: |\n    Successfully\n    pulled", pulled, Inconclusive, nearly},

		{`event: {message: "Successfully\u00a0pulled"}`, pulled, Inconclusive, `"Successfully\u00a0pulled"`},
		{`event: {message: "Success\u200bfully"}`, pulled, Inconclusive, nearly},
		{"event: {message: 'Successfully  pulled'}", pulled, Inconclusive, nearly},
		{"event: {message: image “busybox”}", pulled, Inconclusive, nearly},
		{"event: {message: '–wait'}", pulled, Inconclusive, nearly},
		{"event: {message: pulled … in 1s}", pulled, Inconclusive, nearly},
		{"event: {message: in 1s (2s including waiting)}", pulled, Inconclusive, nearly},
		{"event: {message: successfully}", pulled, Inconclusive, "start the pattern with (?-i)"},
		{"event: {message: '(?-i)successfully'}", pulled, Fixed, ""},
		{"event: {message: '(?i)successfully'}", pulled, Bug, ""},
		{"event: {message: Failed to pull}", pulled, Fixed, ""},
		{"journal: {message: 'volumes=[data]'}", entries{kubeletSays("volumes=[data]")}, Inconclusive, nearly},
		{`journal: {message: 'volume "data"'}`, entries{kubeletSays(`err="volume \"data\""`)}, Inconclusive, nearly},
		{"journal: {unit: kublet, message: x}", entries{kubeletSays("x")}, Inconclusive, nearly},
		{"journal: {unit: kubelet.service, message: x}\ncount: 1", entries{kubeletSays("x")}, Bug, ""},

		{"event: {reason: pulled}", pulled, Inconclusive, nearly},
		{"event: {reason: Puled}", pulled, Inconclusive, nearly},
		{"event: {reason: Pulling}", pulled, Fixed, ""},
		{"event: {reason: pulled, message: Failed to pull}", pulled, Fixed, ""},
		{"event: {reason: pulled}\ncount: 2", pulled, Fixed, ""},
		{"event: {reason: pulled}", append(entries{event("pulled", "")}, pulled...), Bug, ""},
		{"event: {object: pod/Web}", pulled, Inconclusive, nearly},
		{"event: {object: pod/web2}", pulled, Fixed, ""},
		{"pod: {name: web, waiting: CrashLoopBackoff}", waiting, Inconclusive, nearly},
		{"pod: {name: WEB}", waiting, Inconclusive, nearly},
		{"object: {ref: cm, cel: self.data.Key == 'a'}", entries{configMap("1", `{"data":{"key":"a"}}`)},
			Inconclusive, nearly},
		{"object: {ref: cm, cel: self.data.other == 'a'}", entries{configMap("1", `{"data":{"key":"a"}}`)}, Fixed, ""},
	})
}

func TestTwoSpellingsAreToldApartOnlyByTheTwoSignatures(t *testing.T) {
	for _, c := range []struct {
		signatures string
		want       Verdict
	}{
		{"bug: [{event: {message: 'error: x'}}]\nfixed: [{event: {message: 'Error: x'}}]", Fixed},
		{"bug: [{event: {message: 'Error:  x'}}]\nfixed: [{anyOf: [{event: {message: 'Error: x'}}]}]", Fixed},
		{"bug: [{event: {reason: Phase1}}]\nfixed: [{event: {reason: Phase2}}]", Fixed},
		{"bug: [{event: {reason: Phase1}}]\nfixed: [{event: {message: Error}}]", Inconclusive},
		// The right spelling elsewhere shows that the other is a slip.
		{"given: [{event: {reason: Phase2}}]\nbug: [{event: {reason: phase2}}]\n" +
			"fixed: [{step: {name: first}}, {event: {reason: phase2}, absent: true, for: 1s}]", Inconclusive},
		{"bug: [{event: {reason: phase2}, since: last}]\n" +
			"fixed: [{event: {reason: Phase2}}, {event: {reason: phase2}, since: last, absent: true, for: 1s}]", Inconclusive},
	} {
		got := replay(t, mustLoad(t, c.signatures), around(event("Phase2", "Error: x")))
		assert.Check(t, cmp.Equal(got.Verdict, c.want), "%s\n%s", c.signatures, says(got))
	}
}

func TestEventsThatKubernetesHoldsBack(t *testing.T) {
	series := entries{event("FailedScheduling", ""), event("FailedScheduling", "", inSeries)}
	burst := func(n int) entries { return entries{event("Unhealthy", "", times(n))} }
	checkLines(t, false, []lineCase{
		{"event: {reason: FailedScheduling}\ncount: 2", series, Bug, ""},
		{"event: {reason: FailedScheduling}\ncount: 3", series, Inconclusive, "only after some minutes"},
		{"event: {reason: FailedScheduling}\nsince: last", append(series, lastStep), Inconclusive, "only after some minutes"},
		{"event: {reason: Scheduled}", series, Fixed, ""},
		{"event: {reason: Killing}", burst(24), Fixed, ""},
		{"event: {reason: Killing}", burst(25), Inconclusive, "kubelet has sent 25 about pod/web"},
		{"anyOf: [{event: {reason: Killing}}, {pod: {name: web}}]", burst(25), Inconclusive, "kubelet has sent 25"},
		{"event: {object: pod/other, reason: Killing}", burst(25), Fixed, ""},
		{"event: {reason: Killing}", append(burst(25), event("Killing", "")), Bug, ""},
		{"event: {reason: Unhealthy}\ncount: 30", burst(25), Inconclusive, "drops most after that"},
		{"event: {reason: Killing}", append(burst(24), event("A", "", func(e *timeline.Event) { e.Source = "scheduler" })),
			Fixed, ""},
	})
}

func TestAnOldStateDoesNotOutliveItsTime(t *testing.T) {
	const line = "object: {ref: cm, cel: int(self.data.n) > 3}"
	pending, one := configMap("1", `{"data": {"n": "pending"}}`), configMap("1", `{"data": {"n": "1"}}`)
	checkLines(t, false, []lineCase{
		{line, entries{pending, one}, Fixed, ""},
		{line, entries{pending, configMap("1", "")}, Fixed, ""},
		{line, entries{one, pending}, Inconclusive, "the expression fails"},
		{line + "\never: true", entries{pending, one}, Inconclusive, "the expression fails"},
		{line + "\never: true\nsince: last", entries{pending, one, lastStep}, Fixed, ""},
	})
}

func TestMasks(t *testing.T) {
	const taken = "a secret was taken out"
	pod := entries{podState(`{"metadata": {"name": "web", "labels": {"a": "[redacted]", "b": "b"}},
		"spec": {"hostname": "x-[redacted]", "containers": [{"args": ["-p", "[redacted]"]}]},
		"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "[redacted]"}]}}`)}
	cel := func(text string) string { return fmt.Sprintf("object: {ref: pod, cel: %q}", text) }
	said := entries{event("Failed", "login with [redacted] was refused")}
	checkLines(t, true, []lineCase{
		{cel(`self.metadata.labels.b == "b"`), pod, Bug, ""},
		{cel(`self.metadata.labels.b == "c" && self.spec.hostname == ""`), pod, Fixed, ""},
		{cel(`size(self.spec.containers[0].args) == 2 && self.spec.containers[0].args[0] == "-p"`), pod, Bug, ""},
		{cel(`self.spec.hostname == "x-hunter2"`), pod, Inconclusive, taken},
		{cel(`"x-hunter2" != self.spec.hostname`), pod, Inconclusive, taken},
		{cel(`size(self.spec.hostname) > 9`), pod, Inconclusive, taken},
		{cel(`self.?spec.?hostname.orValue("") == "x-hunter2"`), pod, Inconclusive, taken},
		{cel(`self.spec.containers.exists(c, c.args.exists(a, a == "hunter2"))`), pod, Inconclusive, taken},
		{cel(`"hunter2" in self.spec.containers[0].args`), pod, Inconclusive, taken},
		{cel(`self.spec.containers[0].args == ["-p", "other"]`), pod, Inconclusive, taken},
		{cel(`["-p", "other"] == self.spec.containers[0].args`), pod, Inconclusive, taken},
		{cel(`self.metadata.labels == {"a": "other", "b": "b"}`), pod, Inconclusive, taken},
		{cel(`self.spec.containers[0].args.join(" ") == "-p hunter2"`), pod, Inconclusive, taken},
		{cel(`self.spec.nodeName == "n" || self.spec.hostname == "x-hunter2"`), pod, Inconclusive, taken},
		{"pod: {selector: a=hunter2}", pod, Inconclusive, taken},
		{"pod: {selector: b=b}", pod, Bug, ""},
		{"pod: {name: web, ready: true}", pod, Inconclusive, taken},
		{"pod: {name: web, ready: false}", pod, Inconclusive, taken},
		{"pod: {name: web, phase: Running}", entries{podState(`{"status": {"phase": "[redacted]"}}`)}, Inconclusive, taken},

		{"event: {reason: Failed}", said, Bug, ""},
		{"event: {message: was refused}", said, Bug, ""},
		{"event: {message: with hunter2}", said, Inconclusive, taken},
		{"event: {message: redact}", said, Inconclusive, taken},
		{"event: {reason: Other, message: hunter2}", said, Fixed, ""},
	})
	// A program may print the word itself.
	checkLines(t, false,
		[]lineCase{{"event: {message: redact}", said, Bug, ""}, {cel(`self.spec.hostname == "a"`), pod, Fixed, ""}})
}

func TestOvertakingAndSlowHosts(t *testing.T) {
	const (
		start   = "1 trigger; 2 judge; "
		silence = "bug: [{event: {reason: A}}, {event: {reason: B}, absent: true, for: 10s}]\nfixed: [{event: {reason: B}}]"
		lasting = "bug: [{pod: {name: web, phase: Failed}}]\nfixed: [{event: {reason: A}, for: 5s}]"
		brief   = "bug: [{event: {reason: A}, for: 1s}]\nfixed: [{pod: {name: web, phase: Running}}]"
		hidden  = "bug: [{anyOf: [{event: {reason: A}}, {event: {reason: B}, for: 10s}]}]\nfixed: [{pod: {name: web}}]"
	)
	for _, c := range []struct {
		name, signatures, timeline string
		want                       Verdict
		says                       string
	}{
		{"a stale item of anyOf does not hide one that waits", hidden,
			"0 event A;" + start + "3 event B; 4 pod Running; 4 end", Inconclusive, "not ruled out"},
		{"the bug came and went while fixed was waiting", lasting, start + "2 event A; 3 pod Failed; 4 pod; 9 end",
			Inconclusive, "both"},
		{"or while fixed was unknown", lasting,
			start + "2 lose Event; 3 pod Failed; 4 pod; 5 event A; 5 regain Event; 20 end", Inconclusive, "both"},
		{"a starved host is not silence", silence, start + "3 event A; 20 slow 10; 20 end", Inconclusive, "--time-scale 10"},
		{"it only takes longer", silence, start + "3 event A; 20 slow 10; 29 end", Bug, "too slow at times"},
		{"the fix may come late", silence, start + "3 event A; 19 pod Running; 20 slow 10; 21 event B; 21 end", Fixed, ""},
		{"even before the host is known to be slow", silence, start + "3 event A; 19 event B; 20 slow 10; 20 end", Fixed, ""},
		{"a slow host does not undo what took no time", brief, start + "3 pod Running; 4 pod; 5 slow 2; 6 event A; 9 end",
			Inconclusive, "both"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := replay(t, mustLoad(t, c.signatures), script(c.timeline))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
			assert.Check(t, cmp.Contains(says(got), c.says))
		})
	}
	s := mustLoad(t, silence)
	assert.Check(t, settled(t, s, script(start+"3 event A; 19 pod Running")))
	assert.Check(t, !settled(t, s, script(start+"3 event A; 19 pod Running; 20 slow 10")), "a run goes on once it knows")

	stretched := script(start + "3 event A; 20 end")
	stretched[0].Start.TimeScale = 2
	assert.Check(t, cmp.Contains(says(replay(t, s, stretched)), "not yet for 20s"))
}

func TestWaits(t *testing.T) {
	const gone, silent = "{pod: {name: web}, absent: true, for: 5s}", "{event: {reason: A}, absent: true, for: 5s}"
	for _, c := range []struct{ line, timeline, want string }{
		{gone, "0 pod Running; 1 trigger; 4 pod; 9 end", "held"},
		{gone, "0 pod Running; 1 trigger; 8 pod; 11 end", "unmet"},
		{silent, "1 trigger; 3 lose Event; 8 regain Event; 11 end", "unknown"},
		{"{event: {reason: A}}", "1 trigger; 3 lose Event; 8 regain Event; 11 end", "unmet"},
		{"{pod: {name: web}}", "1 trigger; 3 lose Pod; 8 regain Pod; 11 end", "unknown"},
		{"{event: {reason: a}}", "1 trigger; 3 event A; 11 end", "unknown"},
		{"{anyOf: [{pod: {name: web}}, {event: {reason: A}, for: 5s}]}", "1 trigger; 3 pod Running; 3 pod; 11 end", "held"},
		{"{event: {reason: A}}", "1 trigger; 11 slow 2; 11 end", "waiting"},
		{"{event: {reason: A}}", "1 trigger; 21 slow 2; 21 end", "unmet"},
		{"{event: {reason: A}}", "1 trigger; 101 slow 20; 101 end", "unknown"},
	} {
		s := mustLoad(t, "given: ["+c.line+"]\nbug: [{event: {reason: B}}]\nfixed: [{event: {reason: C}}]")
		w, err := NewWaiter(s, nil, s.Given[0], 1, 10*time.Second)
		assert.NilError(t, err)
		var now time.Duration
		for _, e := range script(c.timeline) {
			w.Observe(&e)
			now = e.At
		}
		got := "unmet"
		switch {
		case w.Settled(now):
			got = "held"
		case !w.Expired(now):
			got = "waiting"
		case w.Unmet(now).Unknown:
			got = "unknown"
		}
		assert.Check(t, cmp.Equal(got, c.want), "%s on %s", c.line, c.timeline)
	}
}

func TestRule5ForASavedRun(t *testing.T) {
	for _, c := range []struct {
		again        Verdict
		wanted, made int
		then, want   Verdict
	}{
		{Fixed, 3, 3, Fixed, Fixed},
		{Fixed, 0, 0, Bug, Fixed},
		{Bug, 3, 3, Fixed, Bug},
		{Fixed, 3, 1, Bug, Inconclusive},
		{Fixed, 3, 3, Bug, Inconclusive},
		{Fixed, 3, 3, Inconclusive, Inconclusive},
		{Fixed, 5, 3, Fixed, Inconclusive},
		{Healthy, 3, 0, Healthy, Inconclusive},
	} {
		got := CombineSaved(Outcome{Verdict: c.again}, c.wanted, c.made, c.then)
		assert.Check(t, cmp.Equal(got.Verdict, c.want), c)
		if c.want.Decided() {
			assert.Check(t, cmp.Equal(strings.Contains(says(got), "only the attempt that decided"), c.made > 1), c)
		}
	}
}
