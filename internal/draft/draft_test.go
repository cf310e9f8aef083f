package draft

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

const recordings = "../catalogue/testdata/recordings/"

func mustLoad(t *testing.T, text []byte) *scenario.Scenario {
	t.Helper()
	manifest, err := os.ReadFile("../../scenarios/env-multibyte/pod.yaml")
	assert.NilError(t, err)
	s, err := load.File(fstest.MapFS{"s.yaml": {Data: text}, ManifestsFile: {Data: manifest}}, "", "s.yaml")
	assert.NilError(t, err, string(text))
	return s
}

func TestADraftTellsRealRunsApart(t *testing.T) {
	for _, name := range []string{"env-multibyte", "affinity-missing-node"} {
		paths := map[judge.Verdict]string{judge.Fixed: recordings + name + ".default.fixed.jsonl.gz", judge.Bug: recordings + name + ".default.bug.jsonl.gz"}
		d := Draft{Name: "demo", Good: "1.33.4", Bad: "1.34.3", Shares: true}
		assert.NilError(t, d.Compare(paths[judge.Fixed], paths[judge.Bug], time.Second))
		for verdict, path := range paths {
			outcome, err := judge.Replay(mustLoad(t, d.YAML()), judge.File(path))
			assert.NilError(t, err)
			assert.Check(t, cmp.Equal(outcome.Verdict, verdict), "%s\n%v", d.YAML(), outcome)
		}
		assert.ErrorIs(t, d.Compare(paths[judge.Bug], paths[judge.Bug], time.Second), ErrSame)
	}
}

func TestSkeletonAndProbeAreValid(t *testing.T) {
	d := Draft{Name: "1", App: App{Manifests: Manifests{Images: []string{"redis:7", "a/b"}}}}
	assert.Check(t, cmp.Len(mustLoad(t, d.YAML()).Images, 2))
	assert.Check(t, cmp.Len(mustLoad(t, d.Probe(time.Second)).Images, 2))
}

func TestMaskingLeavesWhatEveryRunSays(t *testing.T) {
	const one = `pod web-5d4f8c7b9-x2k4q in run-first (6495525c-7a9e-4c0a-a0dc-c9a314b9857e) at 172.18.0.3:2049: can't mount after 1.5s, status 3`
	const other = `pod web-7c6b5d4f8-zz9pw in run-qiueuoxe (cde2b58b-9f75-402e-aaae-33591df938ae) at 10.0.0.12:2049: can't mount after 250ms, status 3`
	assert.Equal(t, Mask(one), Mask(other))
	pattern := regexp.MustCompile(strings.ReplaceAll(strings.Trim(Mask(one), "'"), "''", "'"))
	assert.Check(t, pattern.MatchString(other) && !pattern.MatchString(strings.Replace(other, "status 3", "status 4", 1)))
}

func TestExportedManifestsAreCleaned(t *testing.T) {
	cleaning := Cleaning{Images: map[string]string{"registry.example/web": "busybox"}}
	m, err := Source{Paths: []string{filepath.Join("testdata", "exported.yaml")}, Cleaning: cleaning}.Read()
	assert.NilError(t, err)
	golden.AssertBytes(t, m.YAML, "cleaned.yaml")
	assert.DeepEqual(t, m.Images, []string{"redis:7"})
}
