package run_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/compare"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
)

func TestACompareOfARunThatFailedIsNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{}), fake.Scenario(t, runtest.Asking)
		watcher := compare.Watcher{Runner: r, Probe: s}
		seen, err := watcher.Watch(t.Context(), jobOn(s, 32).Release, jobOn(s, 33).Release)
		assert.NilError(t, err)
		assert.Check(t, len(seen) == 2 && len(watcher.Runs) == 2)
		_, err = watcher.Watch(t.Context(), jobOn(s, 31).Release, jobOn(s, 32).Release)
		assert.ErrorContains(t, err, "could not be watched on 1.31.0")
	})
}

func TestAnUpgradeThatKubernetesDoesNotSupportIsSkipped(t *testing.T) {
	for _, c := range []struct{ cluster, step, reason string }{
		{"upgradeFrom: previous", "all", ""},
		{"upgradeFrom: 1.33.0", "all", "is a downgrade"},
		{"upgradeFrom: 1.30.0", "all", "skips a minor release"},
		{"upgradeFrom: 1.30.0, allowUnsupportedSkew: true", "all", ""},
		{"upgradeFrom: previous", "node/control-plane", "after the step on line"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := fake.Scenario(t,
				"cluster: {"+c.cluster+"}\nsteps: [{upgrade: "+c.step+", name: up}]\nfixed: [{step: {name: up}}]")
			got := runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{}).Run(t.Context(), jobOn(s, 32))
			assert.Check(t, cmp.Contains(got.Reason, c.reason))
			assert.Check(t, c.reason == "" && got.Verdict == judge.Fixed || c.reason != "" && got.Verdict == judge.Skipped,
				"%v: %s", c, got.Verdict)
		})
	}
}

func TestASecretsValueDoesNotChangeAComparison(t *testing.T) {
	const operator = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator}}`
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		// An operator makes a pod a moment after its own installation.
		h.Seed = func(c *fake.Cluster, namespace string) {
			ready := map[bool]string{true: "True", false: "False"}[c.Spec.Release.Version.Minor < 34]
			time.AfterFunc(2*time.Second, func() { c.Server.Put(runtest.ServerPod(namespace, ready)) })
		}
		compared := func(from, to string) *result.Comparison {
			source := app.Source{Paths: []string{"-"}, Stdin: strings.NewReader(runtest.Telltale + "\n---\n" + operator)}
			options := compare.Options{Source: source, From: from, To: to, Timeout: 5 * time.Second, Watch: time.Second}
			comparison, err := compare.Prepare(t.Context(), options)
			assert.NilError(t, err)
			answer, _, err := comparison.Run(t.Context(), h.Command(run.Options{}))
			assert.NilError(t, err)
			return answer
		}
		same := compared("1.32", "1.33")
		assert.Check(t, same.Problem == "" && len(same.Differences)+len(same.Broken) == 0, "%+v", same)
		broken := compared("1.33", "1.34")
		assert.Check(t, len(broken.Differences) == 1 && broken.Differences[0].What == "not ready", "%+v", broken)
	})
}

func TestAnUpgradeOutlastsALateRestartOfTheControlPlane(t *testing.T) {
	for _, restarts := range [][]time.Duration{
		{3 * time.Second}, {20 * time.Second}, {20 * time.Second, 40 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
			h.Intercept = func(_ context.Context, call fake.Call) error {
				for _, after := range restarts {
					if call.Name == "Upgrade kubelet on control-plane" {
						time.AfterFunc(after, func() { h.Clusters()[0].Machines[0].Restart("scheduler") })
					}
				}
				return nil
			}
			s := fake.Scenario(t, "cluster: {upgradeFrom: previous}\nsteps: [{upgrade: all}, {sleep: 1m, name: watch}]\n"+
				"fixed: [{step: {name: watch}}]")
			s.Generated = true
			got := h.Command(run.Options{}).Run(t.Context(), jobOn(s, 32))
			if len(restarts) == 1 {
				assert.Check(t, cmp.Equal(got.Verdict, judge.Fixed), got.Reason)
				return
			}
			assert.Check(t, cmp.Equal(got.Reason, "the cluster broke: the scheduler on control-plane restarted"))
		})
	}
}
