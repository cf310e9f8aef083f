package run_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/compare"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// withProxy is an API proxy that no request comes to. The only other command of the hunt restarts the API server.
func withProxy(_ context.Context, m *fake.Machine, streams machines.Streams, command []string) (int, error) {
	if command[1] != "api-proxy" {
		m.Restart("apiserver")
		return 0, nil
	}
	for lines := bufio.NewScanner(streams.Stdin); lines.Scan(); {
		if err := json.NewEncoder(streams.Stdout).Encode(protocol.ProxyEvent{Done: true}); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func TestAHuntStartsFromFixedAndGoesOnWhereItEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, s := newHost(t, fake.New(t), fixedIn32), fake.Scenario(t, asking)
		h.Exec = withProxy
		options := run.HuntOptions{Release: "1.31", Seed: 1, Shard: 1, Shards: 1, Budget: time.Hour, Out: t.TempDir(), Kinds: []string{"restart"}}
		answer, _, err := h.command(run.Options{}).Hunt(t.Context(), s, options)
		assert.NilError(t, err)
		assert.Check(t, cmp.Contains(answer.Problem, "with no fault, the scenario gives bug on 1.31.0"))

		options.Release = "1.32"
		first, _, err := h.command(run.Options{}).Hunt(t.Context(), s, options)
		assert.NilError(t, err)
		assert.Equal(t, first.Problem, "", "%v", first.Attempts)
		assert.Check(t, first.Planned > 0 && len(first.Attempts) == first.Planned && len(first.Findings) == 0)
		again, _, err := h.command(run.Options{}).Hunt(t.Context(), s, options)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(again.Runs, 0))
		assert.DeepEqual(t, again.Attempts, first.Attempts)

		options.Seed = 2
		_, _, err = h.command(run.Options{}).Hunt(t.Context(), s, options)
		assert.ErrorContains(t, err, "name another folder with --out")
	})
}

func TestACompareOfARunThatFailedIsNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := newHost(t, fake.New(t), fixedIn32).command(run.Options{}), fake.Scenario(t, asking)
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
			s := fake.Scenario(t, "cluster: {"+c.cluster+"}\nsteps: [{upgrade: "+c.step+", name: up}]\nfixed: [{step: {name: up}}]")
			got := newHost(t, fake.New(t), fixedIn32).command(run.Options{}).Run(t.Context(), jobOn(s, 32))
			assert.Check(t, cmp.Contains(got.Reason, c.reason))
			assert.Check(t, c.reason == "" && got.Verdict == judge.Fixed || c.reason != "" && got.Verdict == judge.Skipped, "%v: %s", c, got.Verdict)
		})
	}
}

func huntOn(out string) run.HuntOptions {
	return run.HuntOptions{Release: "1.34", Seed: 1, Shard: 1, Shards: 1, Budget: time.Hour, Out: out, Kinds: []string{"restart"}}
}

func TestAHuntOfFormatOneGoesOn(t *testing.T) {
	const folder = "testdata/hunt-v1"
	s, err := load.Path(folder, nil)
	assert.NilError(t, err)
	written, err := os.ReadFile(filepath.Join(folder, run.HuntFile))
	assert.NilError(t, err)
	resume := func(t *testing.T, kind string) (*result.Hunt, error) {
		h, options := newHost(t, fake.New(t), fixedIn32), huntOn(t.TempDir())
		h.Exec, options.Kinds = withProxy, []string{kind}
		assert.NilError(t, os.WriteFile(filepath.Join(options.Out, run.HuntFile), written, 0o600))
		answer, _, err := h.command(run.Options{Parallel: 1}).Hunt(t.Context(), s, options)
		return answer, err
	}
	synctest.Test(t, func(t *testing.T) {
		answer, err := resume(t, "restart")
		assert.NilError(t, err)
		assert.Assert(t, answer.Problem == "" && answer.Planned == 15 && len(answer.Attempts) == 15, "%+v", answer)
		// The attempts of the file keep their places, which are not those of the plan.
		assert.Check(t, cmp.Equal(answer.Attempts[0].Faults, "{restart: apiserver} after step 3"))
		assert.Check(t, !answer.Open)

		_, err = resume(t, "kill")
		assert.ErrorContains(t, err, "name another folder with --out")
	})
}

func TestADamagedHuntIsRefused(t *testing.T) {
	for _, plan := range []string{`[[]]`, `[[{"after": 1, "fault": "kill: [a"}]]`, `[[{"after": 9, "fault": "kill: etcd"}]]`, `7`} {
		synctest.Test(t, func(t *testing.T) {
			options := huntOn(t.TempDir())
			assert.NilError(t, os.WriteFile(filepath.Join(options.Out, run.HuntFile), []byte(`{"version": 1, "plan": `+plan+`}`), 0o600))
			_, _, err := newHost(t, fake.New(t), fixedIn32).command(run.Options{}).Hunt(t.Context(), fake.Scenario(t, asking), options)
			assert.Check(t, cmp.ErrorContains(err, "name another folder with --out"), plan)
		})
	}
}

func TestAHuntWithABugThatWasNotConfirmedHasNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs := 0
		h := newHost(t, fake.New(t), func(*fake.Cluster, string) judge.Verdict {
			runs++
			return bugIf(runs == 2)
		})
		h.Exec = withProxy
		answer, _, err := h.command(run.Options{}).Hunt(t.Context(), fake.Scenario(t, asking), huntOn(t.TempDir()))
		assert.NilError(t, err)
		assert.Check(t, len(answer.Findings) == 0 && len(answer.Unconfirmed) == 1)
		assert.Equal(t, (&report.Report{Hunt: answer}).ExitCode(), report.ExitUndecided)
	})
}

// telltale is a Secret with values that a recording has everywhere.
const telltale = `{apiVersion: v1, kind: Secret, metadata: {name: flags}, stringData: {a: "True", b: Running, c: server}}`

func serverPod(namespace, ready string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: server, namespace: %q},
 spec: {nodeName: control-plane, containers: [{name: main, image: busybox}]},
 status: {phase: Running, conditions: [{type: Ready, status: %q}]}}`, namespace, ready)
}

func TestASecretsValueDoesNotChangeAComparison(t *testing.T) {
	const operator = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator}}`
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, fake.New(t), fixedIn32)
		// An operator makes a pod a moment after its own installation.
		h.Seed = func(c *fake.Cluster, namespace string) {
			ready := map[bool]string{true: "True", false: "False"}[c.Spec.Release.Version.Minor < 34]
			time.AfterFunc(2*time.Second, func() { c.Server.Put(serverPod(namespace, ready)) })
		}
		compared := func(from, to string) *result.Comparison {
			source := app.Source{Paths: []string{"-"}, Stdin: strings.NewReader(telltale + "\n---\n" + operator)}
			options := compare.Options{Source: source, From: from, To: to, Timeout: 5 * time.Second, Watch: time.Second}
			comparison, err := compare.Prepare(t.Context(), options)
			assert.NilError(t, err)
			answer, _, err := comparison.Run(t.Context(), h.command(run.Options{}))
			assert.NilError(t, err)
			return answer
		}
		same := compared("1.32", "1.33")
		assert.Check(t, same.Problem == "" && len(same.Differences)+len(same.Broken) == 0, "%+v", same)
		broken := compared("1.33", "1.34")
		assert.Check(t, len(broken.Differences) == 1 && broken.Differences[0].What == "not ready", "%+v", broken)
	})
}

func TestASecretsValueDoesNotChangeAHuntsPlan(t *testing.T) {
	var planned []int
	for _, secret := range []string{telltale, `{apiVersion: v1, kind: Secret, metadata: {name: flags}}`} {
		synctest.Test(t, func(t *testing.T) {
			h, options := newHost(t, fake.New(t), fixedIn32), huntOn(t.TempDir())
			h.Exec, options.Kinds, options.Budget = withProxy, []string{"kill"}, 5*time.Second
			s := fake.Scenario(t, "steps: [{apply: app.yaml}]\nfixed: [{pod: {name: server, ready: true}}]",
				"app.yaml", secret+"\n---\n"+serverPod("", "True"))
			answer, _, err := h.command(run.Options{}).Hunt(t.Context(), s, options)
			assert.NilError(t, err)
			planned = append(planned, answer.Planned)
		})
	}
	assert.DeepEqual(t, planned, []int{3, 3}) // etcd, the pod, and the two together
}

func TestAnUpgradeOutlastsALateRestartOfTheControlPlane(t *testing.T) {
	for _, restarts := range [][]time.Duration{{3 * time.Second}, {20 * time.Second}, {20 * time.Second, 40 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			h := newHost(t, fake.New(t), fixedIn32)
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
			got := h.command(run.Options{}).Run(t.Context(), jobOn(s, 32))
			if len(restarts) == 1 {
				assert.Check(t, cmp.Equal(got.Verdict, judge.Fixed), got.Reason)
				return
			}
			assert.Check(t, cmp.Equal(got.Reason, "the cluster broke: the scheduler on control-plane restarted"))
		})
	}
}
