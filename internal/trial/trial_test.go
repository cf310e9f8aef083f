package trial_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/trial"
)

// probe ends a scenario's steps, and gives fixed at once.
const probe = `
  - {apply: settings.yaml, name: probe, allowFailure: true}
bug: [{step: {name: probe, exitCode: 1}}]
fixed: [{step: {name: probe, exitCode: 0}}]
`

func configOf(t *testing.T, cluster *fake.Cluster, text string) trial.Config {
	t.Helper()
	return trial.Config{Scenario: fake.Scenario(t, text, "settings.yaml", settings), Cluster: cluster, Dir: t.TempDir()}
}

func expect(t *testing.T, got judge.Outcome, verdict judge.Verdict, reason string) {
	t.Helper()
	assert.Check(
		t,
		got.Verdict == verdict && strings.Contains(got.Reason, reason),
		"want %s (%s), got %+v",
		verdict,
		reason,
		got,
	)
}

func TestFaultsAreUndoneOnABrokenClusterThatIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.New(t).Start(2)
		config := configOf(t, cluster, `
cluster: {nodes: [{role: control-plane}, {role: worker}]}
steps:
  - fault: {stop: kubelet}
  - fault: {pause: node}
  - sleep: 1m`+probe)
		config.Keep = true
		time.AfterFunc(30*time.Second, func() {
			assert.Check(t, cmp.Equal(cluster.Machines[1].Problem(), "is paused"))
			cluster.Machines[0].SetProblem("etcd", protocol.NotRunning)
		})
		got := trial.Run(t.Context(), config)
		expect(t, got.Outcome, judge.Error, "the etcd on control-plane is not running")
		assert.Check(t, got.ClusterFailed)
		assert.Equal(t, cluster.Machines[1].Problem(), "")
	})
}

func TestAFailedSetUpBlamesOnlyAnUnhealthyCluster(t *testing.T) {
	for _, call := range []string{"NewNamespace", "StartSidecar db"} {
		for _, problem := range []string{"", protocol.NotRunning} {
			synctest.Test(t, func(t *testing.T) {
				b := fake.New(t)
				b.Intercept = fake.FailAt(fake.Call{Name: call, N: 1}, fake.ErrInjected)
				cluster := b.Start(1)
				cluster.Machines[0].SetProblem("scheduler", problem)
				got := trial.Run(
					t.Context(),
					configOf(t, cluster, "sidecars: [{name: db, image: busybox}]\nsteps:"+probe),
				)
				expect(t, got.Outcome, judge.Error, fake.ErrInjected.Error())
				assert.Equal(t, got.ClusterFailed, problem != "")
			})
		}
	}
}

func TestHowATrialEndsWithoutAnAnswer(t *testing.T) {
	for _, c := range []struct {
		step    string
		verdict judge.Verdict
		reason  string
	}{
		{"exec: {in: node, command: ['false']}", judge.Error, "scenario.yaml:5: exec in node: false: exit status 1"},
		{
			"{wait: {pod: {name: web, phase: Running}}, timeout: 3s}", judge.Inconclusive,
			"the wait on line 5 did not hold within 3s",
		},
		{"sleep: 1h", judge.Error, result.Interrupted},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			config := configOf(
				t,
				fake.New(t).Start(1),
				"steps:\n  - "+c.step+"\n  - exec: {in: node, command: [echo]}"+probe,
			)
			got := trial.Run(ctx, config)
			expect(t, got.Outcome, c.verdict, c.reason)
			assert.Check(t, !got.ClusterFailed)
		})
	}
}

func TestAnImageThatIsNotInTheClusterIsAnErrorAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.New(t).Start(1)
		time.AfterFunc(time.Second, func() {
			cluster.Server.Put(`{apiVersion: v1, kind: Event, metadata: {name: e, namespace: run-1},
involvedObject: {kind: Pod, name: web, namespace: run-1}, message: 'Failed to pull image "app:1": no route'}`)
		})
		start := time.Now()
		steps := "steps:\n  - exec: {in: node, command: [echo]}\n  - wait: {pod: {name: web, phase: Running}}"
		got := trial.Run(t.Context(), configOf(t, cluster, steps+probe))
		expect(t, got.Outcome, judge.Error, "image app:1 is not in the cluster")
		assert.Check(t, time.Since(start) < 2*time.Second)
	})
}

func TestALaterAttemptWaitsForThePodsOfEarlierOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.New(t).Start(1)
		cluster.Server.Put(`{apiVersion: v1, kind: Pod, metadata: {name: old, namespace: run-0}}`)
		got := trial.Run(t.Context(), configOf(t, cluster, "attempts: 2\nsteps:"+probe))
		expect(t, got.Outcome, judge.Error, "pod old of an earlier run is still there")
		assert.Check(t, got.ClusterFailed)
	})
}

func TestCleanUpDeletesOnlyTheTrialsOwn(t *testing.T) {
	for _, deleteNamespace := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			cluster := fake.New(t).Start(1)
			cluster.Server.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: other}}`)
			want := cluster.Server.Objects()
			got := trial.Run(t.Context(), configOf(t, cluster, "steps:"+probe))
			cluster.Server.Put(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: run-1}}`)
			assert.NilError(t, got.CleanUp(t.Context(), deleteNamespace))
			if !deleteNamespace {
				want = append(want, "namespaces/"+got.Namespace())
			}
			assert.DeepEqual(t, cluster.Server.Objects(), slices.Sorted(slices.Values(want)))
		})
	}
}

func TestASideContainersAddressIsAVariableAndItsLogIsSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := configOf(t, fake.New(t).Start(1), `
sidecars: [{name: db, image: busybox}]
steps:
  - exec: {in: sidecar/db, command: [logger, db, "((namespace)) at ((sidecar.db.ip))"]}`+probe)
		expect(t, trial.Run(t.Context(), config).Outcome, judge.Fixed, "")
		saved, err := os.ReadFile(filepath.Join(config.Dir, result.LogsDir, "sidecar-db.log"))
		assert.NilError(t, err)
		assert.Equal(t, string(saved), "run-1 at 127.0.1.2\n")
	})
}
