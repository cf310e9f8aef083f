package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

// story is a run whose entries come a second apart.
func story(t testing.TB, r result.Result, entries ...timeline.Entry) result.Result {
	t.Helper()
	r.Dir = t.TempDir()
	start := timeline.Entry{Start: &timeline.Start{Version: timeline.Version}}
	var lines []byte
	for i, e := range append(append([]timeline.Entry{start}, entries...), timeline.Entry{End: &timeline.End{}}) {
		e.At = time.Duration(i) * time.Second
		line, err := json.Marshal(e)
		assert.NilError(t, err)
		lines = append(append(lines, line...), '\n')
	}
	assert.NilError(t, os.WriteFile(filepath.Join(r.Dir, result.TimelineFile), lines, 0o600))
	return r
}

func begins(index int, name, text string) timeline.Entry {
	return timeline.Entry{Step: &timeline.Step{Index: index, Name: name, Text: text}}
}

func state(kind, name, text string) timeline.Entry {
	return timeline.Entry{Object: &timeline.Object{Kind: kind, Name: name, State: []byte(text)}}
}

func happens(kind, reason, message string) timeline.Entry {
	return timeline.Entry{Event: &timeline.Event{
		Kind: "Pod", Name: "web-x7k2p", Type: kind, Reason: reason, Source: "kubelet", Message: message,
	}}
}

var (
	readyPod = state("Pod", "web-x7k2p",
		`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
	crashingPod = state("Pod", "web-x7k2p", `{"status": {"phase": "Running", "conditions": [
		{"type": "Added", "status": "False"}, {"type": "Ready", "status": "False"}],
		"containerStatuses": [{"name": "web", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}}`)
	backOff  = happens("Warning", "BackOff", "Back-off restarting failed container")
	lastWord = timeline.Entry{Log: &timeline.Line{Pod: "web-x7k2p", Message: "the lock is taken"}}
)

func crashComparison(t testing.TB) *Report {
	t.Helper()
	install := begins(0, "install", "apply app.yaml")
	long := state("ConfigMap", "long", `{"data": {"text": "`+strings.Repeat(`line\n`, 200)+`"}}`)
	return &Report{
		Version: Version,
		Results: []result.Result{
			story(t, ran("1.33.4", judge.Fixed, ""), install, readyPod),
			story(t, ran("1.34.3", judge.Fixed, ""), install, long, readyPod, lastWord, crashingPod, backOff,
				state("Secret", "long", string(long.Object.State))),
		},
		Compare: &result.Comparison{From: "1.33.4", To: "1.34.3", Differences: []result.Difference{
			{Object: "deployment/web", What: "not ready", From: "ready", To: "pod/web-x7k2p is Running and not ready"},
			{Object: "deployment/web", What: "new warning event", To: "BackOff: Back-off restarting failed container"},
		}},
	}
}

// lostWrite is a hunt whose fault is armed long before it strikes, and whose damage shows long after that.
func lostWrite(t testing.TB) *Report {
	t.Helper()
	const fault = "api: fail the first update"
	chatter := func(topic string) (entries []timeline.Entry) {
		for i := range 20 {
			entries = append(entries, happens("Normal", fmt.Sprint(topic, i), ""))
		}
		return entries
	}
	ticket := func(phase, note string) timeline.Entry {
		return state("Ticket", "a", fmt.Sprintf(`{"metadata": {"labels": {"a": %q}}, "status": {"phase": %q}}`, note, phase))
	}
	clean := slices.Concat([]timeline.Entry{begins(0, "", "apply operator.yaml"), begins(1, "", "apply ticket.yaml")},
		chatter("Before"), chatter("After"), []timeline.Entry{ticket("Done", "")})
	broken := slices.Concat([]timeline.Entry{
		begins(0, "", "apply operator.yaml"), begins(1, "", "fault: "+fault), {Fault: &timeline.Fault{Text: fault}},
		begins(2, "", "apply ticket.yaml"), {Judging: &timeline.Mark{}},
	}, chatter("Before"), []timeline.Entry{
		{Request: &timeline.Request{Client: "pod/operator", Verb: "update", Resource: "tickets", Fault: fault}},
	}, chatter("After"), []timeline.Entry{ticket("Lost", ""), ticket("Lost", "later")})
	bug := ran("1.34.3", judge.Bug, "")
	bug.Repeat, bug.Next = 1, "to look inside the cluster, run: relapse run demo"
	bug.Evidence = []string{
		"this verdict rests on a timeout: fixed did not hold within 30s on a healthy cluster",
		"fixed, line 9 does not hold: object: {ref: ticket/a}\nnearest: ticket/a does not satisfy self.status.phase == 1",
	}
	return &Report{
		Version: Version,
		Results: []result.Result{story(t, ran("1.34.3", judge.Fixed, ""), clean...), story(t, bug, broken...)},
		Hunt: &result.Hunt{Scenario: "demo", Findings: []result.Finding{
			{Folder: "demo-hunt/finding-1", Faults: []string{fault}, Evidence: bug.Evidence},
		}},
	}
}

func TestEachSortOfDifferenceHasItsMoment(t *testing.T) {
	rejected := begins(1, "upgrade", "upgrade")
	rejected.Step.Ended, rejected.Step.ExitCode, rejected.Step.Output = true, 1, "pod/db: the drain cannot finish"
	failures := timeline.Entry{Traffic: &timeline.Traffic{Name: "web", Requests: 9, Failures: []timeline.Failure{{}}}}
	run := story(t, ran("1.34.3", judge.Fixed, ""),
		crashingPod, readyPod, failures, begins(1, "upgrade", "upgrade"), // seconds 1 to 4
		state("Service", "web", `{"spec": {"ports": [{"port": 81}]}}`), failures, rejected, crashingPod, backOff,
		state("Deployment", "web", `{"status": {"conditions": [{"type": "Available", "status": "False"}]}}`), // second 10
		state("Deployment", "web", `{"status": {"replicas": 1, "conditions": [{"type": "Available", "status": "False"}]}}`),
		timeline.Entry{Object: &timeline.Object{Kind: "Pod", Name: "web-x7k2p"}}, begins(2, "watch", "sleep"))
	c := &result.Comparison{Upgrade: true, Traffic: []result.Traffic{
		{Service: "web", Gaps: []result.Gap{{StartSeconds: 2.5, Seconds: 0.1}, {StartSeconds: 5.5, Seconds: 3}}},
	}}
	s := newSection(&Report{Results: []result.Result{run}, Compare: c})
	s.runs[0].Trace = readTrace(run, new(pageBudget))
	for d, want := range map[result.Difference]string{
		{Object: "service/web", What: "field spec.ports[0].port", To: "81"}:                       "5.0s",
		{Object: "service/web", What: "requests failed"}:                                          "6.0s",
		{Object: "statefulset/db", What: "blocks a drain", To: "pod/db: the drain cannot finish"}: "7.0s",
		{Object: "deployment/web", What: "container restarted", To: "restart count 1"}:            "8.0s",
		{Object: "deployment/web", What: "new warning event", To: "BackOff: Back-off restarting"}: "9.0s",
		{Object: "deployment/web", What: "condition Available", To: "False"}:                      "10.0s",
		{Object: "deployment/web", What: "pod replaced", From: "pod/web-x7k2p had the UID 1"}:     "12.0s",
		{Object: "configmap/web", What: "no longer made", To: "not made"}:                         "14.0s",
	} {
		at, _ := s.locate(d)
		assert.Check(t, cmp.Equal(at.Time, want), d.What)
	}
}

func TestAFindingIsNotTheRunThatWasNotConfirmed(t *testing.T) {
	hunt := lostWrite(t)
	hunt.Results = slices.Insert(hunt.Results, 1, story(t, hunt.Results[1]))
	s := newSection(hunt)
	assert.Check(t, s.runWith(hunt.Hunt.Findings[0]) == s.runs[2])
	assert.Check(t, cmp.Equal(s.runs[1].Next, hunt.Results[1].Next))
}

func TestOnlyTwoClustersSuggestABisect(t *testing.T) {
	for want, c := range map[string]result.Comparison{
		"run: relapse bisect plain --good 1.33.4 --bad 1.34.3": {Scenario: "plain"},
		"run: relapse run upgrade\n":                           {Scenario: "upgrade", Upgrade: true},
		"run: relapse run next\n":                              {Scenario: "next", Next: "1.34.3"},
	} {
		c.From, c.To = "1.33.4", "1.34.3"
		assert.Check(t, cmp.Contains(render(t, &Report{Version: Version, Compare: &c}, "text"), want))
	}
}
