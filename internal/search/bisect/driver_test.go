package bisect_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/bisect"
)

func between(good, bad string) bisect.Options {
	return bisect.Options{Good: good, Bad: bad, Versions: []string{"all"}, Confidence: 0.95}
}

func boundary(found *result.Bisect) string {
	if found.Problem != "" {
		return found.Problem
	}
	text := found.Before.Kubernetes + " " + string(found.Before.Verdict)
	for _, untried := range found.Untried {
		text += ", " + untried.Kubernetes + " " + string(untried.Verdict)
	}
	return text + ", " + found.After.Kubernetes + " " + string(found.After.Verdict)
}

func TestBisect(t *testing.T) {
	moveKubelet := between("1.35", "1.32")
	moveKubelet.MoveKubelet = true
	for name, c := range map[string]struct {
		options  bisect.Options
		scenario string
		answer   func(*fake.Cluster, string) judge.Verdict
		want     string
	}{
		"a fix": {between("1.35", "1.28"), runtest.Asking, runtest.FixedIn32, "1.31.0 bug, 1.32.0 fixed"},
		"a regression": {between("1.28", "1.35"), runtest.Asking, func(c *fake.Cluster, _ string) judge.Verdict {
			return runtest.BugIf(c.Spec.Release.Version.Minor >= 30)
		}, "1.29.0 fixed, 1.30.0 bug"},
		"a release that cannot run": {
			between("1.35", "1.28"), `requires: {kubernetes: "!=1.32.0"}` + runtest.Asking, runtest.FixedIn32,
			"1.31.0 bug, 1.32.0 skipped, 1.33.0 fixed",
		},
		"a wrong end": {between("1.31", "1.28"), runtest.Asking, runtest.FixedIn32, "1.31.0 should be fixed, but is bug"},
		"a kubelet": {moveKubelet, runtest.Asking, func(c *fake.Cluster, _ string) judge.Verdict {
			return runtest.BugIf(c.Spec.Release.Version.Minor == 35 && c.Spec.Nodes[1].Kubelet.Version.Minor < 34)
		}, "1.33.0 bug, 1.34.0 fixed"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := runtest.NewHost(t, fake.New(t), c.answer)
				found, runs, err := bisect.Releases(t.Context(), h.Command(run.Options{}), fake.Scenario(t, c.scenario), c.options)
				assert.NilError(t, err)
				assert.Check(t, cmp.Contains(boundary(found), c.want))
				assert.Check(t, len(runs) <= 7, "it ran every release")
			})
		})
	}
}

func TestBisectRepeatsAFlakyBugOneAttemptARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		made := 0
		h := runtest.NewHost(t, fake.New(t), func(c *fake.Cluster, _ string) judge.Verdict {
			made++
			return runtest.BugIf(c.Spec.Release.Version.Minor < 32 && made%2 == 0)
		})
		found, runs, err := bisect.Releases(t.Context(), h.Command(run.Options{}),
			fake.Scenario(t, "attempts: 4"+runtest.Asking), between("1.33", "1.30"))
		assert.NilError(t, err)
		assert.Equal(t, boundary(found), "1.31.0 bug, 1.32.0 fixed")
		assert.Check(t, found.Rate != nil && len(runs) == made)
	})
}

func TestBisectRefusesEndsThatCannotBeCompared(t *testing.T) {
	tooOld := between("1.35", "1.28")
	tooOld.MoveKubelet = true
	for want, options := range map[string]bisect.Options{
		"two different releases": between("1.30", "1.30.0"),
		"no such release":        between("1.30", "1.99"),
		"minors behind":          tooOld,
	} {
		_, _, err := bisect.Releases(t.Context(), runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{}),
			fake.Scenario(t, runtest.Asking), options)
		assert.Check(t, cmp.ErrorContains(err, want))
		assert.Check(t, failure.Is[*failure.Input](err))
	}
}

func TestAnInterruptedBisectGoesOnFromItsSavedVerdicts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		h.Intercept = func(_ context.Context, call fake.Call) error {
			if call == (fake.Call{Name: "NewNamespace", N: 3}) {
				cancel()
			}
			return nil
		}
		s := fake.Scenario(t, runtest.Asking)
		found, _, err := bisect.Releases(ctx, h.Command(run.Options{Saved: true}), s, between("1.35", "1.28"))
		assert.NilError(t, err)
		assert.Check(t, cmp.Contains(boundary(found), "interrupted"))
		found, runs, err := bisect.Releases(t.Context(), h.Command(run.Options{Saved: true}), s, between("1.35", "1.28"))
		assert.NilError(t, err)
		assert.Equal(t, boundary(found), "1.31.0 bug, 1.32.0 fixed")
		assert.Equal(t, slices.IndexFunc(runs, func(r result.Result) bool { return !r.Saved }), 2)
	})
}

func TestBisectOverBuildsThatStopAtAWait(t *testing.T) {
	const build = `
timeout: 1s
steps:
  - apply: app.yaml
  - {wait: {pod: {name: app, ready: true}}, timeout: 2s}
  - patch: {object: configmap/answer, merge: {data: {says: %s}}}
fixed: [{object: {ref: configmap/answer, cel: 'self.data.says == "sound"'}}]
`
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: app, creationTimestamp: "2100-01-01T00:00:00Z"},
 spec: {nodeName: control-plane, containers: [{name: main, image: busybox}]}, status: {phase: Running, %s}}`
	const ready = `conditions: [{type: Ready, status: "True"}]`
	statuses := map[string]string{
		"sound": ready, "wrong": ready, "slow": `containerStatuses: [{name: main}]`,
		"crash": `containerStatuses: [{name: main, restartCount: 1, state: {terminated: {exitCode: 1}}}]`,
	}
	// The answer has the last good build, those that were passed over, and the first bad one.
	for builds, want := range map[string]string{
		"sound sound sound crash crash": "3 fixed, 4 inconclusive",
		"sound crash crash crash crash": "1 fixed, 2 inconclusive",
		"sound sound slow sound crash":  "4 fixed, 5 inconclusive",
		"sound sound sound slow crash":  "3 fixed, 4 inconclusive, 5 inconclusive",
		"sound sound crash sound wrong": "4 fixed, 5 bug",
		"sound sound wrong crash crash": "2 fixed, 3 bug",
		"crash sound sound sound crash": "should be fixed, but is inconclusive",
	} {
		synctest.Test(t, func(t *testing.T) {
			var variants []*scenario.Scenario
			for i, flaw := range strings.Fields(builds) {
				text := fmt.Sprintf("summary: '%d'"+build, i+1, flaw)
				variants = append(variants, fake.Scenario(t, text, "app.yaml", fmt.Sprintf(pod, statuses[flaw])))
			}
			found, _, err := bisect.Variants(t.Context(),
				runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{}), variants, "1.32", bisect.Options{})
			assert.NilError(t, err)
			if found.Problem != "" {
				assert.Check(t, cmp.Contains(found.Problem, want), builds)
				return
			}
			var got []string
			for _, r := range slices.Concat([]result.Result{*found.Before}, found.Untried, []result.Result{*found.After}) {
				got = append(got, r.Summary+" "+string(r.Verdict))
			}
			assert.Check(t, cmp.Equal(strings.Join(got, ", "), want), builds)
		})
	}
}

// It gives the verdict that its variable says.
const told = `
vars: {says: fixed}
timeout: 1s
steps: [{exec: {in: node, command: [echo, ((says))]}, name: ask}]
bug: [{step: {name: ask, output: bug}}]
fixed: [{step: {name: ask, output: fixed}}]
`

func TestABisectOverAVariable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), load.FileName)
		assert.NilError(t, os.WriteFile(path, []byte(fake.ScenarioHead+told), 0o600))
		var variants []*scenario.Scenario
		for _, value := range strings.Fields("fixed1 fixed2 fixed3 bug4 bug5") {
			s, err := load.Path(path, scenario.Vars{"says": value})
			assert.NilError(t, err)
			variants = append(variants, s)
		}
		runner := runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{Saved: true})
		answer, _, err := bisect.Variants(t.Context(), runner, variants, "1.32", bisect.Options{})
		assert.NilError(t, err)
		assert.DeepEqual(t, []string{answer.Before.Vars["says"], answer.After.Vars["says"]}, []string{"fixed3", "bug4"})
	})
}
