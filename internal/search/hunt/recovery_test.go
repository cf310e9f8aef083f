package hunt

import (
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

func checking(t *testing.T) *scenario.Scenario {
	t.Helper()
	s, err := load.File(fstest.MapFS{
		"pod.yaml": {Data: []byte("{apiVersion: v1, kind: Pod, metadata: {name: web}}")},
		"scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1, kind: Scenario, name: checking,
steps: [{apply: pod.yaml}, {delete: {object: configmap/a}}, {exec: {in: pod/web, command: [ask]}, name: ask, allowFailure: true}],
fixed: [{step: {name: ask, exitCode: 0}}]}`)},
	}, "", "scenario.yaml")
	assert.NilError(t, err)
	return s
}

func TestAStepChecksOnlyOnceTheClusterHasRecovered(t *testing.T) {
	ready := Readiness{nil, {""}, nil}
	stop := Injection{After: 1, Fault: "stop: scheduler, for: 10s"}
	api := Injection{After: 0, Fault: "api: {client: scheduler, error: 500}"}
	for want, v := range map[string]variant{
		"apply fault delete 30s wait exec 3s":  {faults: Candidate{stop}, ready: ready},
		"apply delete 30s wait exec 20s":       {faults: Candidate{stop}, ready: ready, confirming: true, control: true},
		"apply delete fault 20s exec 3s":       {faults: Candidate{{After: 2, Fault: "kill: etcd"}}},
		"apply delete exec fault 3s":           {faults: Candidate{{After: 3, Fault: "kill: etcd"}}, ready: ready},
		"fault apply delete 20s wait exec 20s": {faults: Candidate{api}, ready: ready, confirming: true},
	} {
		built, err := v.of(checking(t))
		assert.NilError(t, err)
		var got []string
		for _, step := range built.Steps {
			if step.Sleep > 0 {
				got = append(got, step.Sleep.String())
			} else {
				got = append(got, step.Action())
			}
		}
		assert.Check(t, cmp.Equal(strings.Join(got, " "), want))
	}
}

func TestAFaultThatStrikesDuringACheckShowsNoLastingDamage(t *testing.T) {
	for second, want := range map[int]bool{5: false, 29: true, 31: true, 33: false} {
		strike := timeline.Entry{At: time.Duration(second) * time.Second, Request: &timeline.Request{Fault: "api"}}
		struck, err := struckCheck(checking(t), func(visit func(*timeline.Entry), _ ...string) error {
			for now := range 40 {
				switch at := time.Duration(now) * time.Second; now {
				case second:
					visit(&strike)
				case 30, 32:
					visit(&timeline.Entry{At: at, Step: &timeline.Step{Index: 2, Name: "ask", Ended: now == 32}})
				}
			}
			return nil
		})
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(struck, want), second)
	}
}
