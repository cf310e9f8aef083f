//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

func TestHarnessRunsACommand(t *testing.T) {
	const unusable = "any client that reads this fails"
	own, dir := filepath.Join(t.TempDir(), "config"), t.TempDir()
	assert.NilError(t, os.WriteFile(own, []byte(unusable), 0o600))
	t.Setenv("KUBECONFIG", own)

	printed := relapseSays(t, 7, "exec", "-k", release, "--results", dir, "--", "e2e/testdata/exec/suite.sh")
	assert.Check(t, cmp.Contains(printed, "serving [redacted]"))
	checkNoLeak(t, dir)
	content, err := os.ReadFile(own)
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(string(content), unusable))

	run := filepath.Join(dir, "command_"+release)
	saved, err := result.ReadSaved(filepath.Join(run, result.File))
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(saved.Result.Verdict, judge.Bug))
	for _, file := range []string{"logs/command.log", "logs/pods/tests/web/web.log", "../report.html"} {
		_, err := os.Stat(filepath.Join(run, file))
		assert.Check(t, err)
	}
	var deletedPodSpoke bool
	assert.NilError(t, timeline.Scan(filepath.Join(run, result.TimelineFile), func(e *timeline.Entry) {
		deletedPodSpoke = deletedPodSpoke || e.Log != nil && e.Log.Pod == "loaded"
	}))
	assert.Check(t, deletedPodSpoke)
}
