package judge

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/timeline"
)

func TestNoVerdictRestsOnAnIngressThatNothingServes(t *testing.T) {
	const (
		address   = "{object: {ref: ingress/web, cel: has(self.status.loadBalancer.ingress)}}"
		noAddress = "{object: {ref: ingress/web, cel: '!has(self.status.loadBalancer.ingress)'}, for: 1s}"
		running   = "{pod: {name: web, phase: Running}}"
		failed    = "{pod: {name: web, phase: Failed}}"
		manifests = "{apiVersion: v1, kind: Pod, metadata: {name: web}}\n---\n" +
			"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}}"
	)
	source := timeline.Source{Kind: "Ingress", APIVersion: "networking.k8s.io/v1"}
	entries := slices.Insert(script("1 trigger; 1 judge; 2 pod Running; 12 end"), 3,
		timeline.Entry{Listen: &timeline.Listen{Source: source}},
		timeline.Entry{Object: &timeline.Object{
			APIVersion: source.APIVersion, Kind: source.Kind, Namespace: "own", Name: "web",
			State: json.RawMessage(`{"status": {"loadBalancer": {}}}`),
		}})
	for signatures, want := range map[string]Verdict{
		"fixed: [" + running + "]":                                        Fixed,
		"fixed: [{anyOf: [" + address + ", " + running + "]}]":            Fixed,
		"fixed: [" + running + ", " + address + "]":                       Inconclusive,
		"fixed: [" + failed + ", " + address + "]":                        Bug,
		"fixed: [" + noAddress + "]":                                      Inconclusive,
		"fixed: [" + address + "]\nbug: [" + noAddress + "]":              Inconclusive,
		"fixed: [" + running + "]\nbug: [" + address + "]":                Inconclusive,
		"fixed: [" + failed + "," + address + "]\nbug: [" + running + "]": Bug,
	} {
		const head = "timeout: 10s\nsteps: [{apply: made.yaml, name: first}, {sleep: 1s, name: last}]\n"
		s := loadWith(t, head+signatures, manifests)
		outcome := replay(t, s, entries)
		assert.Check(t, cmp.Equal(outcome.Verdict, want), "%s: %v", signatures, outcome)
	}
}

func TestAnAnswerThatWentPastAPolicy(t *testing.T) {
	const (
		answers = "{http: {pod: web, status: 200}, for: 1s}"
		silent  = "{http: {pod: web, error: timeout}, for: 1s}"
	)
	for _, c := range []struct {
		signatures string
		closed     bool
		want       Verdict
	}{
		{"fixed: [" + answers + "]", false, Fixed},
		{"fixed: [" + answers + "]", true, Inconclusive},
		{"fixed: [" + silent + "]", false, Inconclusive},
		{"fixed: [{step: {name: last}}, {http: {pod: web}, absent: true, for: 1s}]", false, Inconclusive},
		{"fixed: [{pod: {name: web, phase: Failed}}]\nbug: [" + answers + "]", false, Inconclusive},
		{"fixed: [{http: {pod: web, body: new}}]", false, Bug},
	} {
		s := mustLoad(t, "timeout: 5s\n"+c.signatures)
		name := mustLoad(t, "fixed: ["+answers+"]").Fixed[0].Need().ProbeName()
		bypassed := &timeline.Bypassed{Policy: "web", Closed: c.closed}
		entries := append(script("0 pod Running; 0 trigger"),
			timeline.Entry{Listen: &timeline.Listen{Source: timeline.Source{Probe: name}}},
			timeline.Entry{Probe: &timeline.Probe{Name: name, Status: 200, Body: "old", Bypassed: bypassed}},
			timeline.Entry{Step: &timeline.Step{Index: 1, Name: "last", Ended: true}},
			timeline.Entry{Judging: &timeline.Mark{}},
			timeline.Entry{At: 10 * time.Second, Asked: &timeline.Asked{Probe: name, Requests: 1}},
			timeline.Entry{At: 10 * time.Second, End: &timeline.End{}})
		outcome := replay(t, s, entries)
		assert.Check(t, cmp.Equal(outcome.Verdict, c.want), "%s: %v", c.signatures, outcome)
	}
}
