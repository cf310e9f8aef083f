package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
)

func oneRun(name string) *Report {
	return &Report{
		Version: Version, Results: []result.Result{{Scenario: name, Kubernetes: "1.34.3", Verdict: judge.Fixed}},
	}
}

func contentOf(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	assert.NilError(t, err)
	return string(content)
}

func TestAFileOfTheUsersIsNeverReplaced(t *testing.T) {
	for _, name := range []string{File, "summary.md", "junit.xml", "report.html"} {
		for _, edited := range []bool{false, true} {
			dir, notes := t.TempDir(), "my notes on relapse"
			if edited {
				assert.NilError(t, oneRun("first").Save(dir))
				notes = contentOf(t, dir, name) + notes
			}
			assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(notes), 0o600))
			assert.Check(t, cmp.ErrorContains(CheckFolder(t.Context(), dir), name+" is not as relapse wrote it"))
			assert.Check(t, cmp.ErrorContains(oneRun("second").Save(dir), name+" is not as relapse wrote it"))
			assert.Check(t, cmp.Equal(contentOf(t, dir, name), notes))
		}
	}
}

func TestCommandsThatShareAFolderAreAllListed(t *testing.T) {
	dir := t.TempDir()
	var commands sync.WaitGroup
	for i := range 8 {
		commands.Go(func() { assert.Check(t, oneRun(fmt.Sprint("run", i)).Save(dir)) })
	}
	commands.Wait()
	assert.NilError(t, CheckFolder(t.Context(), dir))
	assert.NilError(t, os.Chmod(filepath.Join(dir, "summary.md"), 0o600))
	assert.NilError(t, oneRun("run0").Save(dir))
	assert.Equal(t, strings.Count(contentOf(t, dir, File), `"scenario"`), 8)
	assert.Equal(t, strings.Count(contentOf(t, dir, "junit.xml"), "<testcase"), 8)
	entries, _ := os.ReadDir(dir)
	assert.Check(t, cmp.Len(entries, 4))
	info, err := os.Stat(filepath.Join(dir, "summary.md"))
	assert.NilError(t, err)
	assert.Equal(t, info.Mode(), os.FileMode(0o600))
}

func TestAResumedRunTakesThePlaceOfTheInterruptedOne(t *testing.T) {
	dir, cut := t.TempDir(), oneRun("a")
	cut.Results[0].Fail(result.Interrupted)
	assert.NilError(t, cut.Save(dir))
	assert.NilError(t, oneRun("a").Save(dir))
	assert.Check(t, !strings.Contains(contentOf(t, dir, File), result.Interrupted))
}

func TestAReportOfAnotherKindMovesAside(t *testing.T) {
	dir := t.TempDir()
	for i := range 2 {
		shard := oneRun(fmt.Sprint("part", i+1))
		shard.Shard = &Shard{Index: i + 1, Count: 2}
		assert.NilError(t, shard.Save(dir))
	}
	assert.Check(t, cmp.Contains(contentOf(t, dir, "earlier-1", "summary.md"), "part1"))
	all, err := Load(dir)
	assert.NilError(t, err)
	assert.Check(t, len(all.Results) == 2 && len(all.Missing) == 0, all)
}

func TestAFolderFromBeforeChecksums(t *testing.T) {
	dir := t.TempDir()
	var listed strings.Builder
	assert.NilError(t, WriteJSON(&listed, oneRun("old")))
	assert.NilError(t, os.WriteFile(filepath.Join(dir, File), []byte(listed.String()), 0o600))
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "summary.md"), []byte("## relapse: 1 run\nmy notes"), 0o600))
	assert.NilError(t, oneRun("new").Save(dir))
	assert.Equal(t, strings.Count(contentOf(t, dir, File), `"scenario"`), 2)
	assert.Check(t, cmp.Contains(contentOf(t, dir, "earlier-1", "summary.md"), "my notes"))
}
