package run_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

const marker = "MARKER-7f3a"

// askingWithSecrets is asking, with a variable that its verdict needs and one that only a Secret uses.
func askingWithSecrets(t *testing.T) *scenario.Scenario {
	t.Helper()
	text := strings.NewReplacer("steps: [", "steps: [{apply: secret.yaml}, ", `"yes"`, "((token))").Replace(asking)
	dir := t.TempDir()
	for name, content := range map[string]string{
		load.FileName: fake.ScenarioHead + text,
		"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: ((login))}}",
	} {
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	s, err := load.Path(dir, scenario.Vars{"token": marker + "a", "login": marker + "b"})
	assert.NilError(t, err)
	return s
}

// checkSaved checks that no file under root has a secret, and that the scenario in folder loads with what it needs.
func checkSaved(t *testing.T, root, folder string, needs []string) {
	t.Helper()
	assert.NilError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.Check(t, !strings.Contains(string(content), marker), path)
		return err
	}))
	assert.Check(t, cmp.DeepEqual(needs, []string{"token"}))
	small, err := load.Path(folder, scenario.Vars{"token": "another"})
	assert.NilError(t, err)
	left, err := os.ReadDir(folder)
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(left, len(load.FileNames(small))))
}

func TestAShrinkWritesNoSecretVariable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := run.ShrinkOptions{Bad: "1.31", Good: "1.32", Out: filepath.Join(t.TempDir(), "small")}
		runner := newHost(t, fake.New(t), fixedIn32).command(run.Options{})
		answer, err := runner.Shrink(t.Context(), askingWithSecrets(t), options)
		assert.NilError(t, err)
		checkSaved(t, options.Out, options.Out, answer.Needs)
	})
}

func TestAHuntWritesNoSecretVariable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var spoilers sync.Map
		h := newHost(t, fake.New(t), func(c *fake.Cluster, namespace string) judge.Verdict {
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
			return withProxy(ctx, m, streams, command)
		}
		options := huntOn(t.TempDir())
		options.First = true
		runner := h.command(run.Options{Parallel: 1}) // the fake clock stops while a candidate waits for another
		answer, _, err := runner.Hunt(t.Context(), askingWithSecrets(t), options)
		assert.NilError(t, err)
		assert.Assert(t, cmp.Len(answer.Findings, 1), "%+v", answer)
		assert.Check(t, answer.Findings[0].Shrunk)
		checkSaved(t, options.Out, answer.Findings[0].Folder, answer.Findings[0].Needs)
	})
}
