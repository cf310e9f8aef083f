package judge

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

func mustLoad(t testing.TB, signatures string) *scenario.Scenario {
	t.Helper()
	return loadWhole(t, "steps: [{apply: made.yaml, name: first}, {sleep: 1s, name: last}]\n"+signatures)
}

// made has the pods that tests ask about, and the rights of an operator, which may make the rest.
const made = `{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: busybox}]}},
  {apiVersion: v1, kind: Pod, metadata: {name: web2}}, {apiVersion: v1, kind: Pod, metadata: {name: other}},
  {apiVersion: v1, kind: Service, metadata: {name: web}},
  {apiVersion: example.com/v1, kind: Widget, metadata: {name: web}},
  {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: operator}}]}`

func loadWhole(t testing.TB, text string) *scenario.Scenario {
	t.Helper()
	return loadWith(t, text, made)
}

func loadWith(t testing.TB, text, manifests string) *scenario.Scenario {
	t.Helper()
	text = "apiVersion: relapse/v1\nkind: Scenario\nname: t\n" + text
	s, err := load.File(fstest.MapFS{"s.yaml": {Data: []byte(text)}, "made.yaml": {Data: []byte(manifests)}}, "", "s.yaml")
	assert.NilError(t, err)
	return s
}

const stuck = `{"status": {"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": "CreateContainerConfigError"}}}]}}`

// script reads a timeline written as "SECOND WHAT [ARGUMENT]; ...".
func script(text string) []timeline.Entry {
	entries := []timeline.Entry{
		{Start: &timeline.Start{Namespace: "own"}},
		{Listen: &timeline.Listen{Source: timeline.Source{Kind: "Event"}}},
		{Listen: &timeline.Listen{Source: timeline.Source{Kind: "Pod"}, Namespaces: []string{"own"}}},
		{Step: &timeline.Step{Name: "first"}},
	}
	for item := range strings.SplitSeq(text, ";") {
		words := append(strings.Fields(item), "")
		at, _ := time.ParseDuration(words[0] + "s")
		e, argument := timeline.Entry{At: at}, words[2]
		switch words[1] {
		case "trigger":
			e.Step = &timeline.Step{Index: 1, Name: "last"}
		case "judge":
			e.Judging = &timeline.Mark{}
		case "pod":
			e.Object = &timeline.Object{Kind: "Pod", Namespace: "own", Name: "web"}
			if argument == "Stuck" {
				e.Object.State = json.RawMessage(stuck)
			} else if argument != "" {
				e.Object.State = json.RawMessage(fmt.Sprintf(`{"status": {"phase": %q}}`, argument))
			}
		case "event", "foreign", "thrice":
			e.Event = &timeline.Event{
				Kind: "Pod", Namespace: "own", Name: "web", Reason: argument, Message: "line one\nline two", Times: 1,
			}
			switch words[1] {
			case "foreign":
				e.Event.Namespace = "other"
			case "thrice":
				e.Event.Times = 3
			}
		case "lose", "regain":
			e.Gap = &timeline.Gap{Source: timeline.Source{Kind: argument}, Closed: words[1] == "regain"}
		case "slow": // since the start
			e.Slow = &timeline.Slow{}
			e.Slow.Factor, _ = strconv.ParseFloat(argument, 64)
		case "end":
			e.End = &timeline.End{Broken: argument}
		}
		entries = append(entries, e)
	}
	return entries
}

func replay(t testing.TB, s *scenario.Scenario, entries []timeline.Entry) Outcome {
	t.Helper()
	outcome, err := Replay(s, func(visit func(*timeline.Entry), _ ...string) error {
		for _, e := range entries {
			visit(&e)
		}
		return nil
	})
	assert.NilError(t, err)
	return outcome
}

// settled says whether a run would end after these entries.
func settled(t testing.TB, s *scenario.Scenario, entries []timeline.Entry) bool {
	t.Helper()
	j, err := New(s, nil)
	assert.NilError(t, err)
	for _, e := range entries {
		j.Observe(&e)
	}
	return j.Settled(entries[len(entries)-1].At)
}

func says(o Outcome) string {
	return strings.Join(slices.Concat([]string{o.Reason}, o.Evidence, o.Notes), "\n")
}

func TestVerdicts(t *testing.T) {
	const (
		phases  = "bug: [{pod: {name: web, phase: Failed}}]\nfixed: [{pod: {name: web, phase: Succeeded}}]"
		lasting = "bug: [{pod: {name: web, phase: Failed}}]\nfixed: [{pod: {name: web, phase: Succeeded}, for: 10s}]"
		race    = "bug: [{event: {reason: A}, for: 10s}]\nfixed: [{pod: {name: web, phase: Running}}]"
		silence = "bug: [{event: {reason: A}}, {event: {reason: B}, absent: true, for: 10s}]\nfixed: [{event: {reason: B}}]"
		never   = "bug: [{pod: {name: web, phase: Failed}, ever: true}]\n" +
			"fixed: [{event: {reason: A}}, {pod: {name: web, phase: Failed}, ever: true, absent: true, for: 5s}]"
		counted = "bug: [{event: {reason: A, message: one.line}, count: 3, since: last}]\nfixed: [{event: {reason: B}}]"
		start   = "1 trigger; 2 judge; "
	)
	for _, c := range []struct {
		name, signatures, timeline string
		want                       Verdict
		says                       string
	}{
		{"a new state", phases, start + "3 pod Failed; 3 end", Bug, "pod/web is Failed"},
		{"neither", phases, start + "3 pod Pending; 60 end", Inconclusive, "nearest: pod/web is Pending"},
		{"one and then the other", phases, start + "3 pod Succeeded; 4 pod Failed; 4 end", Inconclusive, "both"},
		{"a deleted pod has no state", lasting, start + "3 pod Succeeded; 4 pod; 60 end", Inconclusive, "was deleted"},
		{"no end", phases, start + "3 pod Failed", Error, "stops before the end"},

		{"rule 1: state from before the trigger", phases, "0 pod Succeeded;" + start + "60 end", Inconclusive,
			"before the trigger"},
		{"rule 1: the same state again is not new", phases, "0 pod Succeeded;" + start + "3 pod Succeeded; 60 end",
			Inconclusive, "before the trigger"},
		{"rule 1: stale state gives way", lasting, "0 pod Succeeded;" + start + "8 pod Failed; 8 end", Bug, ""},
		{"rule 1: for counts from the last step's end", lasting, "0 pod Succeeded;" + start + "11 end", Inconclusive,
			"not yet for 10s"},
		{"rule 1: a for that ran its time", lasting, "0 pod Succeeded;" + start + "12 end", Fixed, "for 10s"},
		{"rule 1: a break starts for again", lasting, start + "3 pod Succeeded; 8 pod Running; 9 pod Succeeded; 14 end",
			Inconclusive, ""},

		{"rule 2: fixed waits for a bug that lacks only time", race, start + "3 event A; 4 pod Running; 5 end", Inconclusive,
			"not ruled out"},
		{"rule 2: and then both hold", race, start + "3 event A; 4 pod Running; 14 end", Inconclusive, "both"},
		{"rule 2: nothing to wait for", race, start + "4 pod Running; 4 end", Fixed, ""},

		{"rule 3: silence with a witness", silence, start + "3 event A; 12 end", Bug, "for 10s, no event"},
		{"rule 3: silence without one", silence, start + "60 end", Inconclusive, ""},
		{"rule 3: a gap is not silence", silence, start + "3 event A; 4 lose Event; 5 regain Event; 60 end", Inconclusive,
			"gap in the Event watch"},
		{"rule 3: a gap in another source", silence, start + "3 event A; 4 lose Node; 12 end", Bug, ""},
		{"rule 3: events outlast a gap that closed in the steps", silence,
			"0 lose Event; 1 regain Event;" + start + "3 event A; 12 end", Bug, ""},
		{"rule 3: brief states do not", never, "0 lose Pod; 1 regain Pod;" + start + "3 event A; 60 end",
			Inconclusive, "gap"},
		{"rule 3: a state is unknown in a gap", lasting, start + "3 pod Succeeded; 4 lose Pod; 60 end",
			Inconclusive, "lost sight"},
		{"rule 3: an unmet premise", phases + "\ngiven: [{event: {reason: A}}]", start + "3 pod Failed; 60 end",
			Inconclusive, "premise"},

		{"rule 4: a broken cluster outweighs a signature", phases, start + "3 pod Failed; 3 end etcd", Error, "etcd"},

		{"a brief state", never, "1 trigger; 1 pod Failed; 1 pod Running; 2 judge; 2 end", Bug, "at some point"},
		{"repeats count", counted, start + "3 thrice A; 3 end", Bug, "3 times"},
		{"since leaves out earlier ones", counted, "0 thrice A;" + start + "3 event A; 60 end", Inconclusive, "only 1 of 3"},
		{"another run's events", counted, start + "3 foreign B; 60 end", Inconclusive, ""},
		{"a control", phases + "\ncases: [{control: [{event: {reason: A}}]}]", start + "3 event A; 3 end", Healthy, ""},
		{"a control that has the bug", phases + "\ncases: [{control: [{event: {reason: A}}]}]",
			start + "3 pod Failed; 3 end", Bug, ""},
		{"a missing field is false", "bug: [{object: {ref: pod, cel: self.spec.securityContext.runAsNonRoot}}]\n" +
			"fixed: [{anyOf: [{event: {reason: A}}, {object: {ref: po/web}}]}]",
			start + "3 pod Running; 3 end", Fixed, "exists"},
		{"a failing expression refutes nothing",
			"bug: [{object: {ref: pod, cel: self.status.phase > 1}}]\nfixed: [{event: {reason: B}}]",
			start + "2 pod Running; 3 event B; 60 end", Inconclusive, "the expression fails"},
		{"nor does what cannot be seen", "bug: [{pod: {name: web, phase: Failed}}]\nfixed: [{event: {reason: B}}]",
			start + "2 lose Pod; 3 event B; 60 end", Inconclusive, "lost sight"},
		{"but a sighting after a gap does", silence, start + "3 event A; 4 lose Event; 5 regain Event; 6 event B; 6 end",
			Fixed, ""},
		{"a state from before since still counts",
			"bug: [{event: {reason: A}}, {pod: {name: web}, ever: true, since: last, absent: true, for: 1s}]\n" +
				"fixed: [{event: {reason: B}}]", "0 pod Running;" + start + "3 event A; 60 end", Inconclusive,
			"seen: at some point"},
		{"but is not new", "bug: [{pod: {name: web}, ever: true, since: last}]\nfixed: [{event: {reason: B}}]",
			"0 pod Running;" + start + "60 end", Inconclusive, "before the trigger"},
		{"a failing expression is no absence",
			"bug: [{event: {reason: A}}, {object: {ref: pod, cel: self.status.phase > 1}, absent: true, for: 1s}]\n" +
				"fixed: [{event: {reason: B}}]", start + "2 pod Running; 3 event A; 60 end", Inconclusive, "the expression fails"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := replay(t, mustLoad(t, c.signatures), script(c.timeline))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), got)
			assert.Check(t, cmp.Contains(says(got), c.says))
		})
	}
}

func TestAGapLeavesFixedInDoubt(t *testing.T) {
	s := mustLoad(t,
		"bug: [{event: {reason: A}}]\nfixed: [{event: {reason: C}}, {event: {reason: B}, absent: true, for: 5s}]")
	for recorded, want := range map[string]bool{"3 lose Event; 4 regain Event": true, "3 event B": false} {
		got := replay(t, s, script("1 trigger; 2 judge; 2 event C; "+recorded+"; 70 end"))
		assert.Check(t, got.Verdict == Inconclusive && got.InDoubt == want, "%s: %v", recorded, got)
	}
}

func TestSinceCountsInACaseThatSkipsItsStep(t *testing.T) {
	s := mustLoad(t, "bug: [{event: {reason: A}, since: last}]\nfixed: [{event: {reason: B}}]")
	s.Steps, s.Skipped = s.Steps[:1], map[string]int{"last": 1}
	assert.Equal(t, replay(t, s, script("2 judge; 3 event A; 3 end")).Verdict, Bug)
	assert.Equal(t, replay(t, s, script("1 event A; 2 judge; 3 end")).Verdict, Inconclusive)
}

func TestRule5AMissedRaceIsNotAFix(t *testing.T) {
	for _, c := range []struct {
		attempts []Verdict
		want     Verdict
		more     bool
	}{
		{[]Verdict{Fixed}, Inconclusive, true},
		{[]Verdict{Fixed, Bug}, Bug, false},
		{[]Verdict{Fixed, Fixed, Fixed}, Fixed, false},
		{[]Verdict{Fixed, Inconclusive, Fixed}, Inconclusive, false},
		{[]Verdict{Inconclusive, Fixed, Bug}, Bug, false},
		{[]Verdict{Fixed, Error}, Error, false},
	} {
		var outcomes []Outcome
		for _, verdict := range c.attempts {
			outcomes = append(outcomes, Outcome{Verdict: verdict})
		}
		got, deciding, more := Combine(outcomes, 3)
		assert.Check(t, more || c.attempts[deciding] == c.want, "%v rests on attempt %d", c.attempts, deciding)
		assert.Check(t, got.Verdict == c.want && more == c.more, "%v gave %s, %t", c.attempts, got.Verdict, more)
	}
}

func TestWhatWasNotRecordedIsNamed(t *testing.T) {
	recording := migrated(script("1 trigger; 2 judge; 3 pod Running; 5 end"))
	got := replay(t, mustLoad(t, `bug:
- pod: {name: web}
- pod: {name: a, namespace: kube-system}
fixed:
- object: {ref: job}
- journal: {message: x}
- object: {ref: event}
- object: {ref: pod, cel: has(self.metadata.managedFields)}`), recording)
	assert.Equal(t, got.Verdict, Inconclusive)
	assert.Assert(t, cmp.Len(got.Evidence, 5))
	for i, want := range []string{"7 asks about the kind pod in kube-system", "9 asks about the kind job",
		"10 asks about a journal",
		"11 asks about the kind event", "12 asks about managedFields"} {
		assert.Check(t, cmp.Contains(got.Evidence[i], want))
	}
	got = replay(t, mustLoad(t, "bug: [{pod: {name: web}, for: 9s}]\nfixed: [{event: {reason: B}}]"), recording)
	assert.Check(t, cmp.Contains(says(got), "ends 3s after the last step"))
}

// BenchmarkReplay shows that time grows with the entries, and that what is held does not.
func BenchmarkReplay(b *testing.B) {
	s := mustLoad(b, "bug: [{journal: {message: 'unmounted volumes'}}, {event: {reason: B}, absent: true, for: 1s}]\n"+
		"fixed: [{object: {ref: pod, cel: 'self.status.phase == \"Failed\"'}, ever: true}]")
	for _, size := range []int{1_000, 10_000, 100_000} {
		path := filepath.Join(b.TempDir(), "timeline")
		w, err := timeline.Create(path, timeline.Start{Namespace: "own"})
		assert.NilError(b, err)
		w.Add(timeline.Entry{Listen: &timeline.Listen{Source: timeline.Source{Node: "n"}, Journal: true}})
		for _, e := range script("1 trigger; 2 judge")[1:] {
			w.Add(e)
		}
		kinds := script("1 pod Running; 1 event A")[4:]
		kinds = append(kinds, timeline.Entry{Journal: &timeline.Line{Message: strings.Repeat("kubelet says ", 20)}})
		for i := range size {
			w.Add(kinds[i%len(kinds)])
		}
		w.Add(timeline.Entry{End: &timeline.End{}})
		assert.NilError(b, w.Close())
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				got, err := Replay(s, File(path))
				assert.NilError(b, err)
				assert.Check(b, cmp.Contains(got.Reason, "neither"))
			}
		})
	}
}
