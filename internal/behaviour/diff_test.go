package behaviour_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

type entries = []timeline.Entry

// pod is one of the Deployment web.
func pod(suffix, ready string, restarts int) timeline.Entry {
	return timeline.Entry{Object: &timeline.Object{Kind: "Pod", Namespace: "run-1", Name: "web-5d8f7-" + suffix,
		State: fmt.Appendf(nil, `{
		"metadata": {"name": "web-5d8f7-%[1]s", "uid": %[1]q, "generateName": "web-5d8f7-", "labels": {"pod-template-hash": "5d8f7"},
			"ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d8f7", "controller": true}]},
		"spec": {"nodeName": "worker"},
		"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %[2]q}],
			"containerStatuses": [{"name": "web", "restartCount": %[3]d}]}}`, suffix, ready, restarts)}}
}

func deployment(spec, conditions string) timeline.Entry {
	return timeline.Entry{Object: &timeline.Object{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "run-1",
		Name: "web", State: fmt.Appendf(nil,
			`{"apiVersion": "apps/v1", "kind": "Deployment", "spec": {%s}, "status": {"conditions": [%s]}}`, spec, conditions)}}
}

func answer(rejected string, warnings ...string) timeline.Entry {
	return timeline.Entry{
		Step: &timeline.Step{Name: "install", Ended: true, Answers: []timeline.Answer{
			{Object: "deployment/web", Rejected: rejected, Warnings: warnings},
		}},
	}
}

func warning(suffix, reason string) timeline.Entry {
	return timeline.Entry{Event: &timeline.Event{
		Kind: "Pod", Namespace: "run-1", Name: "web-5d8f7-" + suffix, Type: "Warning", Reason: reason, Times: 1,
	}}
}

func slowMount(suffix string) timeline.Entry {
	entry := warning(suffix, "FailedMount")
	entry.Event.Message = "failed to sync configmap cache: timed out waiting for the condition"
	return entry
}

func record(t *testing.T, all entries) string {
	t.Helper()
	w, err := timeline.Create(filepath.Join(t.TempDir(), "timeline.jsonl"), timeline.Start{Namespace: "run-1"})
	assert.NilError(t, err)
	w.Add(timeline.Entry{Step: &timeline.Step{Name: "install"}})
	w.Add(sent(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}`))
	for _, entry := range all {
		w.Add(entry)
	}
	assert.NilError(t, w.Close())
	return w.Path()
}

func probeOf(t *testing.T, upgradeFrom string) (probe.Probe, *scenario.Scenario) {
	t.Helper()
	application, err := app.Source{Paths: []string{"../../examples/workloads/others.yaml"}}.Read()
	assert.NilError(t, err)
	rehearsal := &probe.Rehearsal{UpgradeFrom: upgradeFrom, Timeout: time.Minute}
	p := probe.Probe{App: application, Name: "web", Rehearsal: rehearsal, Watch: time.Second}
	s, err := p.Scenario()
	assert.NilError(t, err)
	return p, s
}

// compared takes two runs, or one that has an upgrade.
func compared(t *testing.T, runs ...entries) behaviour.Findings {
	t.Helper()
	_, s := probeOf(t, map[int]string{1: "1.33.4"}[len(runs)])
	var sides []*behaviour.Behaviour
	for _, run := range runs {
		seen, err := behaviour.Read(record(t, run), s)
		assert.NilError(t, err)
		sides = append(sides, seen...)
	}
	assert.Assert(t, cmp.Len(sides, 2))
	return behaviour.Compare(sides, 0)
}

// loadBisectable loads the probe with the signatures of the first difference.
func loadBisectable(t *testing.T, upgradeFrom string, differences []behaviour.Difference) error {
	t.Helper()
	p, _ := probeOf(t, upgradeFrom)
	d, err := p.Draft()
	assert.NilError(t, err)
	if _, d.Bug, d.Fixed, err = behaviour.Bisectable(differences); err == nil {
		_, err = d.Load("")
	}
	return err
}

func describe(f behaviour.Findings) (lines []string) {
	for _, d := range f.Differences {
		line := d.Object + ": " + d.What
		if d.Normal {
			line += " (normal)"
		}
		lines = append(lines, line)
	}
	return append(lines, slices.Repeat([]string{"broken"}, len(f.Broken))...)
}

func TestReleases(t *testing.T) {
	old, well, failingPod := pod("a", "True", 0), pod("b", "True", 0), pod("b", "False", 0)
	repaired := timeline.Event{
		Kind: "Service", Namespace: "run-1", Name: "web", Type: "Warning", Reason: "ClusterIPNotAllocated",
	}
	const available = `{"type": "Available", "status": "%s"}`
	for _, test := range []struct {
		name       string
		from, to   entries
		want       string
		bisectable bool
	}{
		{"other names", entries{old}, entries{failingPod, well}, "", false},
		{"rejected", entries{answer(""), old}, entries{answer("no such kind")}, "deployment/web: rejected", true},
		{"accepted", entries{answer("no")}, entries{answer("", "old")}, "deployment/web: no longer rejected", false},
		{"rejected by both", entries{answer("no")}, entries{answer("no")}, "broken", false},
		{"warned", entries{answer("", "a")}, entries{answer("", "a", "b")}, "deployment/web: new API warning", true},
		{"not ready", entries{old}, entries{failingPod}, "deployment/web: not ready", true},
		{"no pod", entries{old}, nil, "deployment/web: not ready", false},
		{"never ready", entries{pod("a", "False", 1)}, entries{pod("b", "False", 3)}, "broken", false},
		{"restarted", entries{old}, entries{pod("b", "True", 1)}, "deployment/web: container restarted", true},
		{"new event", entries{old}, entries{well, warning("b", "FailedPostStartHook")},
			"deployment/web: new warning event", true},
		{"old event", entries{old, warning("a", "Failed")}, entries{well, warning("b", "Failed")}, "", false},
		{"passing event", entries{old}, entries{well, warning("b", "FailedMount")},
			"deployment/web: new warning event (normal)", false},
		{"address repaired", entries{old}, entries{well, {Event: &repaired}},
			"service/web: new warning event (normal)", false},
		{"slow host", entries{old}, entries{failingPod, slowMount("b")}, "deployment/web: not ready", true},
		{"slow host before", entries{old, slowMount("a")}, entries{well, warning("b", "FailedMount")},
			"deployment/web: new warning event (normal)", false},
		{"condition", entries{deployment("", fmt.Sprintf(available, "True"))},
			entries{deployment("", fmt.Sprintf(available, "False"))}, "deployment/web: condition Available", true},
		{"new condition", entries{deployment("", "")}, entries{deployment("", fmt.Sprintf(available, "True"))},
			"deployment/web: condition Available", true},
		{"new default", entries{deployment("", "")}, entries{deployment(`"paused": false`, "")},
			"deployment/web: field spec.paused (normal)", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			found := compared(t, test.from, test.to)
			assert.Equal(t, fmt.Sprint(describe(found)), "["+test.want+"]")
			if err := loadBisectable(t, "", found.Differences); test.bisectable {
				assert.NilError(t, err)
			} else {
				assert.ErrorIs(t, err, behaviour.ErrNoSignature)
			}
		})
	}
}

func TestAnUpgradeCountsOnlyWhatShowsTwice(t *testing.T) {
	round := func(after ...timeline.Entry) behaviour.Findings {
		before := entries{pod("a", "True", 1), warning("a", "Failed"), {Step: &timeline.Step{Name: "upgrade"}}}
		return compared(t, append(before, after...))
	}
	deleted := pod("a", "", 0)
	deleted.Object.State = nil
	assert.Check(t, cmp.Len(describe(round()), 0))
	assert.DeepEqual(t, describe(round(pod("a", "True", 2))), []string{"deployment/web: container restarted"})

	first := round(deleted, pod("b", "True", 0), warning("b", "Killing"))
	assert.DeepEqual(t, describe(first), []string{"deployment/web: pod replaced", "deployment/web: new warning event"})
	confirmed := first.Settle(round(deleted, pod("c", "True", 0))).Confirmed
	assert.DeepEqual(t, describe(behaviour.Findings{Differences: confirmed}), []string{"deployment/web: pod replaced"})
	assert.NilError(t, loadBisectable(t, "1.33.4", confirmed))
}

func TestMaskingLeavesWhatEveryRunSays(t *testing.T) {
	const message = "pod web-%s in run-%s (%s) at %s:2049: can't mount after %s, status 3"
	one := fmt.Sprintf(message, "5d4f8c7b9-x2k4q", "first", "6495525c-7a9e-4c0a-a0dc-c9a314b9857e", "172.18.0.3", "1.5s")
	other := fmt.Sprintf(message, "7c6b5d4f8-zz9pw", "qiueuoxe", "cde2b58b-9f75-402e-aaae-33591df938ae",
		"10.0.0.12", "250ms")
	assert.Equal(t, behaviour.Mask(one), behaviour.Mask(other))
	pattern := regexp.MustCompile(behaviour.Mask(one))
	assert.Check(t, pattern.MatchString(other) && !pattern.MatchString(strings.Replace(other, "status 3", "status 4", 1)))
}

func TestASignatureHasTheWarningThatExplainsThePod(t *testing.T) {
	_, s := probeOf(t, "")
	read := func(run ...timeline.Entry) *behaviour.Behaviour {
		seen, err := behaviour.Read(record(t, run), s)
		assert.NilError(t, err)
		return seen[0]
	}
	unscheduled := pod("aaaaa", "False", 0)
	unscheduled.Object.State = []byte(strings.Replace(string(unscheduled.Object.State), `"worker"`, `""`, 1))
	early := warning("aaaaa", "FailedScheduling")
	for want, bad := range map[string]entries{
		"Failed":           {pod("aaaaa", "False", 0), early, warning("aaaaa", "FailedMount"), warning("aaaaa", "Failed")},
		"FailedScheduling": {unscheduled, early},
	} {
		bug, _, err := behaviour.Signatures(read(pod("bbbbb", "True", 0)), read(bad...), time.Second, true)
		assert.NilError(t, err)
		var reasons []string
		for _, line := range bug {
			if line.Event != nil {
				reasons = append(reasons, line.Event.Reason)
			}
		}
		assert.Check(t, cmp.DeepEqual(reasons, []string{want}))
	}
	_, _, err := behaviour.Signatures(read(pod("bbbbb", "True", 0)), read(pod("aaaaa", "True", 0), early),
		time.Second, true)
	assert.ErrorIs(t, err, behaviour.ErrSame)
}
