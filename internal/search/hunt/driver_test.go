package hunt_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/hunt"
)

func TestAHuntStartsFromFixedAndGoesOnWhereItEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, s := runtest.NewHost(t, fake.New(t), runtest.FixedIn32), fake.Scenario(t, runtest.Asking)
		h.Exec = runtest.WithProxy
		options := hunt.Options{
			Release: "1.31", Seed: 1, Shard: 1, Shards: 1, Budget: time.Hour, Out: t.TempDir(), Kinds: []string{"restart"},
		}
		answer, _, err := hunt.Scenario(t.Context(), h.Command(run.Options{}), s, options)
		assert.NilError(t, err)
		assert.Check(t, cmp.Contains(answer.Problem, "with no fault, the scenario gives bug on 1.31.0"))

		options.Release = "1.32"
		first, _, err := hunt.Scenario(t.Context(), h.Command(run.Options{}), s, options)
		assert.NilError(t, err)
		assert.Equal(t, first.Problem, "", "%v", first.Attempts)
		assert.Check(t, first.Planned > 0 && len(first.Attempts) == first.Planned && len(first.Findings) == 0)
		again, _, err := hunt.Scenario(t.Context(), h.Command(run.Options{}), s, options)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(again.Runs, 0))
		assert.DeepEqual(t, again.Attempts, first.Attempts)

		options.Seed = 2
		_, _, err = hunt.Scenario(t.Context(), h.Command(run.Options{}), s, options)
		assert.ErrorContains(t, err, "name another folder with --out")
	})
}

func huntOn(out string) hunt.Options {
	return hunt.Options{
		Release: "1.34", Seed: 1, Shard: 1, Shards: 1, Budget: time.Hour, Out: out, Kinds: []string{"restart"},
	}
}

func TestAHuntOfFormatOneGoesOn(t *testing.T) {
	const folder = "testdata/hunt-v1"
	s, err := load.Path(folder, nil)
	assert.NilError(t, err)
	written, err := os.ReadFile(filepath.Join(folder, hunt.File))
	assert.NilError(t, err)
	resume := func(t *testing.T, kind string) (*result.Hunt, error) {
		h, options := runtest.NewHost(t, fake.New(t), runtest.FixedIn32), huntOn(t.TempDir())
		h.Exec, options.Kinds = runtest.WithProxy, []string{kind}
		assert.NilError(t, os.WriteFile(filepath.Join(options.Out, hunt.File), written, 0o600))
		answer, _, err := hunt.Scenario(t.Context(), h.Command(run.Options{Parallel: 1}), s, options)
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
	for _, plan := range []string{
		`[[]]`, `[[{"after": 1, "fault": "kill: [a"}]]`, `[[{"after": 9, "fault": "kill: etcd"}]]`, `7`,
	} {
		synctest.Test(t, func(t *testing.T) {
			options := huntOn(t.TempDir())
			assert.NilError(t,
				os.WriteFile(filepath.Join(options.Out, hunt.File), []byte(`{"version": 1, "plan": `+plan+`}`), 0o600))
			_, _, err := hunt.Scenario(t.Context(), runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{}),
				fake.Scenario(t, runtest.Asking), options)
			assert.Check(t, cmp.ErrorContains(err, "name another folder with --out"), plan)
		})
	}
}

func TestAHuntWithABugThatWasNotConfirmedHasNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs := 0
		h := runtest.NewHost(t, fake.New(t), func(*fake.Cluster, string) judge.Verdict {
			runs++
			return runtest.BugIf(runs == 2)
		})
		h.Exec = runtest.WithProxy
		answer, _, err := hunt.Scenario(t.Context(), h.Command(run.Options{}), fake.Scenario(t, runtest.Asking),
			huntOn(t.TempDir()))
		assert.NilError(t, err)
		assert.Check(t, len(answer.Findings) == 0 && len(answer.Unconfirmed) == 1)
		assert.Equal(t, (&report.Report{Hunt: answer}).ExitCode(), report.ExitUndecided)
	})
}

func TestASecretsValueDoesNotChangeAHuntsPlan(t *testing.T) {
	var planned []int
	for _, secret := range []string{runtest.Telltale, `{apiVersion: v1, kind: Secret, metadata: {name: flags}}`} {
		synctest.Test(t, func(t *testing.T) {
			h, options := runtest.NewHost(t, fake.New(t), runtest.FixedIn32), huntOn(t.TempDir())
			h.Exec, options.Kinds, options.Budget = runtest.WithProxy, []string{"kill"}, 5*time.Second
			s := fake.Scenario(t, "steps: [{apply: app.yaml}]\nfixed: [{pod: {name: server, ready: true}}]",
				"app.yaml", secret+"\n---\n"+runtest.ServerPod("", "True"))
			answer, _, err := hunt.Scenario(t.Context(), h.Command(run.Options{}), s, options)
			assert.NilError(t, err)
			planned = append(planned, answer.Planned)
		})
	}
	assert.DeepEqual(t, planned, []int{3, 3}) // etcd, the pod, and the two together
}

func TestAHuntWritesNoSecretVariable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var spoilers sync.Map
		h := runtest.NewHost(t, fake.New(t), func(c *fake.Cluster, namespace string) judge.Verdict {
			spoilers.Store(c.Machines[0], func() {
				c.Server.Put(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: answer, namespace: %s},
data: {says: bug, asked: again}}`, namespace))
			})
			return judge.Fixed
		})
		h.Exec = func(ctx context.Context, m *fake.Machine, streams machines.Streams, command []string) (int, error) {
			if spoil, found := spoilers.Load(m); found && command[1] != "api-proxy" {
				spoil.(func())()
			}
			return runtest.WithProxy(ctx, m, streams, command)
		}
		options := huntOn(t.TempDir())
		options.First = true
		runner := h.Command(run.Options{Parallel: 1}) // the fake clock stops while a candidate waits for another
		answer, _, err := hunt.Scenario(t.Context(), runner, runtest.AskingWithSecrets(t), options)
		assert.NilError(t, err)
		assert.Assert(t, cmp.Len(answer.Findings, 1), "%+v", answer)
		assert.Check(t, answer.Findings[0].Shrunk)
		runtest.CheckSaved(t, options.Out, answer.Findings[0].Folder, answer.Findings[0].Needs)
	})
}
