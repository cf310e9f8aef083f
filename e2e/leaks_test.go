//go:build e2e

package e2e_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
)

// checkNoLeak reads each name and each file under dir.
func checkNoLeak(t *testing.T, dir string) {
	t.Helper()
	assert.NilError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		content := []byte(path)
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		assert.Check(t, !leak.Match(content), "%s in %s", leak.Find(content), path)
		return err
	}))
}

func TestHarnessLeaksNothing(t *testing.T) {
	t.Parallel()
	const inputs = "e2e/testdata/leaks/"
	dir := t.TempDir()
	names := []string{
		"log-workflow-command", "secret-from-literal", "secret-in-http-path", "secret-encoded",
		"ordinary-words", "made-at-run-time",
	}
	args := []string{"run", "--results", dir}
	for _, name := range names {
		args = append(args, inputs+name)
	}
	assert.Check(t, cmp.Contains(relapseSays(t, 0, args...), ": :error::one"))
	printed := relapseSays(t, 0, "run", inputs+"secret-from-var", "--var", "password=MARKER-7f3a", "--results", dir)
	assert.Check(t, cmp.Contains(printed, "secret-from-var 1.34.3 password=[redacted]: fixed"))
	checkNoLeak(t, dir)

	// The runs of both commands are listed, and each can be judged again.
	for _, verb := range []string{"report", "judge"} {
		for _, format := range report.Formats {
			relapseSays(t, 0, verb, dir, "-o", format)
		}
		var answer report.Report
		assert.NilError(t, json.Unmarshal([]byte(relapseSays(t, 0, verb, dir, "-o", "json")), &answer))
		assert.Check(t, cmp.Len(answer.Results, len(names)+1))
		for _, got := range answer.Results {
			assert.Check(t, cmp.Equal(got.Verdict, judge.Fixed), "%s: %q", got.Scenario, got.Evidence)
			assert.Check(t, !strings.Contains(strings.Join(got.Notes, " "), "the verdict is of a run"), got.Notes)
		}
	}
}
