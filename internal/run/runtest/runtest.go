// Package runtest has a runner on the fake backend, for the tests of the runner and of what drives it.
package runtest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/suite"
)

// Asking is a scenario whose verdict is what its namespace was seeded with. It has no side effect.
const Asking = `
timeout: 1s
steps: [{patch: {object: configmap/answer, merge: {data: {asked: "yes"}}}}]
bug: [{object: {ref: configmap/answer, cel: 'has(self.data.asked) && self.data.says == "bug"'}}]
fixed: [{object: {ref: configmap/answer, cel: 'has(self.data.asked) && self.data.says == "fixed"'}}]
`

// Host is a backend and a cache, which outlast each command.
type Host struct {
	*fake.Backend
	t     *testing.T
	Cache *cache.Cache
}

// NewHost returns a host on whose clusters the scenario Asking gets what answer says.
func NewHost(t *testing.T, b *fake.Backend, answer func(c *fake.Cluster, namespace string) judge.Verdict) Host {
	t.Helper()
	b.Seed = func(c *fake.Cluster, namespace string) {
		c.Server.Put(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: answer, namespace: %s},
data: {says: %s}}`,
			namespace, answer(c, namespace)))
	}
	c, err := cache.OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	return Host{b, t, c}
}

// Command returns the runner of a new command.
func (h Host) Command(options run.Options) *run.Runner {
	options.Dir = h.t.TempDir()
	return run.NewRunner(h.Backend, fake.Releases{}, h.Cache, options)
}

// BugIf is bug or else fixed.
func BugIf(condition bool) judge.Verdict {
	if condition {
		return judge.Bug
	}
	return judge.Fixed
}

// FixedIn32 answers for a bug that 1.32 has fixed.
func FixedIn32(c *fake.Cluster, _ string) judge.Verdict {
	return BugIf(c.Spec.Release.Version.Minor < 32)
}

// WithProxy is an API proxy that no request comes to. The only other command of the hunt restarts the API server.
func WithProxy(_ context.Context, m *fake.Machine, streams machines.Streams, command []string) (int, error) {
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

const marker = "MARKER-7f3a"

// AskingWithSecrets is Asking, with a variable that its verdict needs and one that only a Secret uses.
func AskingWithSecrets(t *testing.T) *scenario.Scenario {
	t.Helper()
	text := strings.NewReplacer("steps: [", "steps: [{apply: secret.yaml}, ", `"yes"`, "((token))").Replace(Asking)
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

// CheckSaved checks that no file under root has a secret, and that the scenario in folder loads with what it needs.
func CheckSaved(t *testing.T, root, folder string, needs []string) {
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

// Telltale is a Secret with values that a recording has everywhere.
const Telltale = `{apiVersion: v1, kind: Secret, metadata: {name: flags},
  stringData: {a: "True", b: Running, c: server}}`

// ServerPod is a running pod, with that status of its Ready condition.
func ServerPod(namespace, ready string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: server, namespace: %q},
 spec: {nodeName: control-plane, containers: [{name: main, image: busybox}]},
 status: {phase: Running, conditions: [{type: Ready, status: %q}]}}`, namespace, ready)
}

// Script is a command of the user's that a shell reads.
func Script(text string) *suite.Command {
	return &suite.Command{Words: []string{"sh", "-c", text}, Timeout: time.Minute}
}

// SetUp loads the set-up of a command, of which text follows fake.ScenarioHead.
func SetUp(t *testing.T, text string, vars scenario.Vars) *scenario.Scenario {
	t.Helper()
	files := fstest.MapFS{"test/" + load.FileName: {Data: []byte(fake.ScenarioHead + text)}}
	s, err := load.Options{Vars: vars, Command: &load.Command{}}.Folder(files, "test")
	assert.NilError(t, err)
	return s
}
