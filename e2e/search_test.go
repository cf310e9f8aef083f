//go:build e2e

package e2e_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/hunt"
)

const searches = "e2e/testdata/searches/"

// answerOf runs a command that must exit with code, and reads its JSON.
func answerOf[T any](t *testing.T, code int, args ...string) (answer T) {
	t.Helper()
	printed := relapseSays(t, code, append(args, "-o", "json")...)
	t.Log(printed)
	assert.NilError(t, json.Unmarshal([]byte(printed), &answer))
	return answer
}

// compareWithItself compares the release with its own node image, so that nothing can differ.
func compareWithItself(t *testing.T, code int, file string) result.Comparison {
	t.Helper()
	built := answerOf[struct{ Image string }](t, 0, "image", "-k", release)
	return answerOf[result.Comparison](t, code, "compare", searches+file, "--from", release, "--to", built.Image,
		"--watch", "2s", "--results", t.TempDir())
}

func TestSearchComparesNothingWithoutPods(t *testing.T) {
	assert.Check(t, cmp.Contains(compareWithItself(t, 3, "no-pods.yaml").Problem, "nothing was exercised"))
}

func TestSearchComparesWhateverASecretHolds(t *testing.T) {
	answer := compareWithItself(t, 0, "telltale.yaml")
	tried, err := json.Marshal(answer.Tried)
	assert.NilError(t, err)
	for _, object := range []string{"deployment/web", "job/migrate", "secret/flags"} {
		assert.Check(t, cmp.Contains(string(tried), object))
	}
}

func TestSearchBisectsBuildsThatCrash(t *testing.T) {
	answer := answerOf[result.Bisect](t, 0, "bisect", searches+"builds", "-k", release, "--var", "build=1,2,3", "--fresh",
		"--results", t.TempDir())
	assert.DeepEqual(t, []string{answer.Before.Vars["build"], answer.After.Vars["build"]}, []string{"2", "3"})
}

func TestSearchShrinksAroundItsSubject(t *testing.T) {
	dir := t.TempDir()
	answer := answerOf[result.Shrink](t, 0, "shrink", searches+"never-ready", "-k", release, "--var",
		"password=MARKER-7f3a",
		"--budget", "150s", "--out", filepath.Join(dir, "small"), "--results", filepath.Join(dir, "results"))
	checkNoLeak(t, dir)
	small, err := load.Path(answer.Out, nil)
	assert.NilError(t, err)
	assert.Assert(t, cmp.Len(small.Manifests(), 1))
	assert.Equal(t, small.Manifests()[0].Kind, "Pod")
}

// huntWith hunts with the shard of the plan that has one fault after the last step. It runs what the page
// suggests for a finding.
func huntWith(t *testing.T, code int, fault, budget string) result.Hunt {
	t.Helper()
	const shards = 1000
	dir, shard := t.TempDir(), 1
	for len(hunt.Shard([]hunt.Candidate{{{After: 2, Fault: fault}}}, shard, shards)) == 0 {
		shard++
	}
	answer := answerOf[result.Hunt](t, code, "hunt", searches+"second-start", "-k", release, "--var",
		"password=MARKER-7f3a",
		"--faults", "kill", "--shard", fmt.Sprint(shard, "/", shards), "--first", "--budget", budget,
		"--out", filepath.Join(dir, "hunt"), "--results", filepath.Join(dir, "results"))
	checkNoLeak(t, dir)
	for _, finding := range answer.Findings {
		again := answerOf[report.Report](t, 0, suggested(t, filepath.Join(dir, "results"))...).Results[0]
		assert.Check(t, cmp.Equal(again.Verdict, judge.Bug))
		assert.Check(t, cmp.Equal(again.Symptom(), finding.Symptom))
	}
	return answer
}

func TestSearchHuntsWithAFaultThatDoesNoHarm(t *testing.T) {
	answer := huntWith(t, 0, "kill: etcd", "5m")
	assert.Assert(t, cmp.Len(answer.Attempts, 1))
	assert.Check(t, cmp.Equal(answer.Attempts[0].Fate, string(hunt.Survived)))
}

func TestSearchHuntsDownAStaleLock(t *testing.T) {
	answer := huntWith(t, 1, "kill: deployment/web", "5m")
	assert.Assert(t, cmp.Len(answer.Findings, 1))
	assert.Check(t, cmp.Contains(answer.Findings[0].Faults[0], "web"))
}

// drafted runs `relapse new` on manifests, and returns the draft's folder and what was printed.
func drafted(t *testing.T, file string, args ...string) (dir, printed string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "draft")
	return dir, relapseSays(t, 0, append([]string{"new", dir, "-f", file, "--results", t.TempDir()}, args...)...)
}

func TestSearchDraftsWhatTellsTwoReleasesApart(t *testing.T) {
	_, printed := drafted(t, "examples/report/pod.yaml",
		"--good", "1.33.4", "--bad", release, "--image", "nginx=busybox", "--watch", "8s")
	assert.Check(t, cmp.Contains(printed, "tells the two releases apart"))
}

func TestSearchDraftsACheckThatAnOldPodDoesNotPass(t *testing.T) {
	const rollout = trapsFolder + "rollout-old-pod-ready/"
	dir, _ := drafted(t, rollout+"web.yaml")
	draft, err := load.Path(dir, nil)
	assert.NilError(t, err)
	s, err := load.Path(rollout, nil)
	assert.NilError(t, err)
	assert.Equal(t, fmt.Sprint(s.Fixed), fmt.Sprint(draft.Fixed))
	relapseSays(t, 0, "run", rollout, "--results", t.TempDir())
}
