//go:build e2e

package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/export"
	"github.com/relapse-project/relapse/internal/local"
)

// plainTools returns the environment of somebody who has only kind, Docker and the image's kubectl.
func plainTools(t *testing.T, image local.Image) []string {
	t.Helper()
	bin, network := t.TempDir(), "export-test-"+cache.NewID() // not the user's own network named kind
	env, err := newRunner(t).Kind.Engine.ClientEnv()
	assert.NilError(t, err)
	env = append(os.Environ(), env...)
	shell := func(script string) error {
		cmd := exec.Command("sh", "-ec", script, "sh", bin, image.Image, network) //nolint:noctx // it also cleans up
		cmd.Env = env
		_, err := command.Output(cmd)
		return err
	}
	assert.NilError(t, shell(`go build -o "$1/kind" sigs.k8s.io/kind
		docker run --rm --network none --entrypoint sh "$2" -c 'cat "$(command -v kubectl)"' >"$1/kubectl"
		chmod +x "$1/kubectl"
		docker network create "$3"`))
	t.Cleanup(func() { assert.Check(t, shell(`docker network rm "$3"`)) })
	path := os.Getenv("PATH")
	for _, setting := range env {
		if value, found := strings.CutPrefix(setting, "PATH="); found {
			path = value
		}
	}
	return append(env, "PATH="+bin+":"+path, "KIND_EXPERIMENTAL_DOCKER_NETWORK="+network, "NODE_IMAGE="+image.Image)
}

func TestExportsGiveTheSameVerdictOnPlainKind(t *testing.T) {
	var image local.Image
	assert.NilError(t, json.Unmarshal([]byte(relapseSays(t, 0, "image", "-k", release, "-o", "json")), &image))
	env, tag := plainTools(t, image), "test-"+cache.NewID()
	buildOperator(t, newRunner(t).Kind.Engine, tag, "")
	for name, c := range map[string]struct {
		args           []string
		exported, code int
		verdict        string
	}{
		"a bug":      {[]string{"env-multibyte"}, 0, 1, "bug"},
		"every step": {[]string{"e2e/testdata/export", "--var", "tag=" + tag}, 1, 0, "fixed"},
		"a root":     {[]string{"e2e/testdata/root/tests/upgrade", "--root", "e2e/testdata/root"}, 1, 0, "fixed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, kubeconfig := t.TempDir(), filepath.Join(t.TempDir(), "the-users")
			args := append([]string{"export", "-k", release, "--out", out, "--results", t.TempDir()}, c.args...)
			t.Log(relapseSays(t, c.exported, args...))
			issue, err := os.ReadFile(filepath.Join(out, export.IssueFile))
			assert.NilError(t, err)
			assert.Check(t, cmp.Equal(strings.Contains(string(issue), "The bug did not show"), c.verdict == "fixed"))
			script := exec.CommandContext(t.Context(), "sh", filepath.Join(out, export.ScriptFile))
			script.Env = slices.Concat(env, []string{"KUBECONFIG=" + kubeconfig})
			output, _ := script.CombinedOutput() // the exit code is the answer
			t.Logf("%s", output)
			assert.Check(t, cmp.Equal(script.ProcessState.ExitCode(), c.code))
			assert.Check(t, strings.HasSuffix(string(output), " on v"+release+": "+c.verdict+"\n"))
			_, err = os.Stat(kubeconfig)
			assert.Check(t, cmp.ErrorIs(err, os.ErrNotExist))
		})
	}
}
