//go:build e2e

package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func goCommand(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	assert.NilError(t, err, "%s", output)
	return string(output)
}

// buildOperator puts a build of the example operator into the engine, until the test ends.
func buildOperator(t *testing.T, e *engine.Engine, tag, flaw string) {
	t.Helper()
	dir, name := t.TempDir(), "ticket-operator:"+tag
	goCommand(t, ".", []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + e.Arch()},
		"build", "-ldflags=-s -X=main.flaw="+flaw, "-o", filepath.Join(dir, "operator"), "./examples/operator/src")
	archive := engine.Archive(dir)
	defer archive.Close()
	assert.NilError(t, e.Import(t.Context(), archive, name))
	built, _, err := e.Image(t.Context(), name)
	assert.NilError(t, err)
	t.Cleanup(func() { assert.Check(t, e.RemoveImage(context.WithoutCancel(t.Context()), built.ID)) })
}

func TestHarnessEditAndRunLoop(t *testing.T) {
	t.Parallel()
	runner, tag := runnerWith(t, run.Options{Reuse: true, Saved: true}), "test-"+cache.NewID()
	job := jobOf(t, runner, "examples/operator", scenario.Vars{"tag": tag})
	check := func(verdict judge.Verdict, reused bool) string {
		t.Helper()
		got := runner.Run(t.Context(), job)
		assert.Equal(t, got.Verdict, verdict, "%q", got.Evidence)
		assert.Check(t, !got.Saved)
		assert.Check(t, cmp.Equal(got.Cluster == "reused", reused), got.Notes)
		var lines []string
		for _, workload := range got.Workloads {
			lines = append(lines, workload.Lines()...)
		}
		return strings.Join(lines, "\n")
	}
	assert.Check(t, cmp.Contains(runner.Run(t.Context(), job).Reason,
		"operator.yaml:38: image ticket-operator:"+tag+" is not in the engine"))
	buildOperator(t, runner.Kind.Engine, tag, "status")
	check(judge.Bug, false)

	// Neither the cluster nor the verdict of the old build will do.
	buildOperator(t, runner.Kind.Engine, tag, "")
	check(judge.Fixed, false)
	defer func() {
		plan, err := runner.Prepare(t.Context(), job)
		assert.NilError(t, err)
		defer plan.Close()
		if parked, found := plan.Unpark(t.Context(), true); assert.Check(t, found) {
			assert.Check(t, parked.Delete(t.Context()))
		}
	}()

	// The cluster is used again, and the role of the last run is gone from it.
	var err error
	job.Scenario, err = load.Edit(job.Scenario, func(files *load.Files) {
		objects := files.Manifests["operator.yaml"]
		files.Manifests["operator.yaml"] = append(objects[:1], objects[2:]...)
		objects[1] = parse(t, `{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {ports: [{port: 1}]}}`)
		files.Set("timeout", "5s")
	})
	assert.NilError(t, err)
	assert.Check(t, cmp.Contains(check(judge.Bug, true), `cannot list resource \"tickets\"`))
}

func TestHarnessGoAPIFromAnotherModule(t *testing.T) {
	t.Parallel()
	checkout, err := os.Getwd()
	assert.NilError(t, err)
	sums, err := os.ReadFile("go.sum")
	assert.NilError(t, err)
	dir := t.TempDir()
	assert.NilError(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("e2e/testdata/verdicts/managed-fields")))
	const module = "github.com/relapse-project/relapse"
	for name, text := range map[string]string{
		"go.sum": string(sums),
		"go.mod": "module outside\ngo 1.26.0\nrequire " + module + " v0.0.0\nreplace " + module + " => \"" +
			checkout + "\"\n",
		"own_test.go": `package outside
import ("testing"; "` + module + `/e2e")
func TestOwn(t *testing.T) { e2e.Run(t, "testdata", "env-multibyte") }`,
	} {
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	output := goCommand(t, dir, nil, "test", "-mod=mod", "-vet=off", "-v", "-run", "TestOwn/managed-fields", ".")
	assert.Check(t, cmp.Contains(output, "--- PASS: TestOwn/managed-fields/1.34.3"))
	assert.Check(t, !strings.Contains(output, "env-multibyte"), output)
}

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	var document yaml.Node
	assert.NilError(t, yaml.Unmarshal([]byte(text), &document))
	return document.Content[0]
}
