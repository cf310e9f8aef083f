package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
)

func runsOf(verdicts ...judge.Verdict) (runs []result.Result) {
	for _, verdict := range verdicts {
		run := ran("1.34.3", verdict, judge.Fixed)
		run.Dir = "elsewhere/" + string(verdict)
		runs = append(runs, run)
	}
	return runs
}

func searches() map[string]*Report {
	return map[string]*Report{
		"kill: etcd": {Version: Version, Results: []result.Result{ran("1.34.3", judge.Bug, "")}, Hunt: &result.Hunt{
			Scenario: "demo", Findings: []result.Finding{{Folder: "finding-1", Faults: []string{"kill: etcd"}}},
		}},
		"pod/web": {Version: Version, Results: []result.Result{ran("1.33.4", judge.Fixed, "")}, Compare: &result.Comparison{
			Differences: []result.Difference{{Object: "pod/web", What: "not ready"}},
		}},
	}
}

func mustLoad(t *testing.T, paths ...string) *Report {
	t.Helper()
	merged, err := Load(paths...)
	assert.NilError(t, err)
	return merged
}

func TestAMergeKeepsWhatSearchesFound(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	assert.NilError(t, (&Report{Version: Version, Results: runsOf(judge.Fixed)}).Save(filepath.Join(dir, "run")))
	for want, search := range searches() {
		assert.NilError(t, search.Save(filepath.Join(dir, want)))
	}
	assert.NilError(t, mustLoad(t, dir).Save(out))
	for _, merged := range []*Report{mustLoad(t, dir), mustLoad(t, out), mustLoad(t, out, dir)} {
		assert.Check(t, cmp.Equal(merged.ExitCode(), ExitContradicted))
		assert.Check(t, len(merged.Results) == 1 && len(merged.Searches) == 2)
		for _, format := range Formats {
			text := render(t, merged, format)
			for want := range searches() {
				assert.Check(t, strings.Contains(text, want), "%s lacks %s", format, want)
			}
		}
	}
}

func TestWhatASearchPrintsCanBeMerged(t *testing.T) {
	for want, search := range searches() {
		path := filepath.Join(t.TempDir(), "printed.json")
		assert.NilError(t, os.WriteFile(path, []byte(render(t, search, "json")), 0o600))
		merged := mustLoad(t, path)
		assert.Check(t, cmp.Equal(merged.ExitCode(), ExitContradicted))
		assert.Check(t, cmp.Contains(render(t, merged, "text"), want))
	}
}

func TestASearchWithNoAnswerSpoilsAMerge(t *testing.T) {
	hunt := &Report{Results: runsOf(judge.Healthy), Hunt: &result.Hunt{Problem: "not confirmed"}}
	merged, err := Merge([]*Report{{Results: runsOf(judge.Fixed)}, hunt})
	assert.NilError(t, err)
	assert.Equal(t, merged.ExitCode(), ExitUndecided)
}

func TestAMergeDoesNotCountItsOwnOutput(t *testing.T) {
	dir := t.TempDir()
	shard := func(index int, verdict judge.Verdict) {
		t.Helper()
		folder := filepath.Join(dir, strings.Repeat("shard", index))
		assert.NilError(t, os.RemoveAll(folder))
		part := Report{Version: Version, Results: runsOf(verdict), Shard: &Shard{index, 2, "plan"}}
		part.Results[0].Seconds = float64(index)
		assert.NilError(t, part.Save(folder))
	}
	shard(1, judge.Bug)
	first := mustLoad(t, dir)
	assert.NilError(t, first.Save(filepath.Join(dir, "merged")))
	assert.DeepEqual(t, mustLoad(t, dir), first)

	// The folder has come from another machine, and so the merge's sources have other paths.
	moved := t.TempDir()
	assert.NilError(t, os.CopyFS(moved, os.DirFS(dir)))
	copied := mustLoad(t, moved)
	assert.Check(t, len(copied.Results) == 1 && len(copied.Missing) == 1)

	shard(1, judge.Fixed)
	shard(2, judge.Fixed)
	again := mustLoad(t, dir)
	assert.Check(t, cmp.Len(again.Results, 2))
	assert.Check(t, cmp.Equal(again.ExitCode(), 0))
}
