package draft

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/bugreport"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

// endingLater is for a recording that ended as soon as its own signature held, which was before `ready` does.
func endingLater(path string) judge.Recording {
	return func(visit func(*timeline.Entry), _ ...string) error {
		return timeline.Scan(path, func(e *timeline.Entry) {
			if e.End != nil {
				e.At += 3 * time.Second
			}
			visit(e)
		})
	}
}

func TestADraftTellsRealRunsApart(t *testing.T) {
	pod, err := app.Source{Paths: []string{"../../scenarios/env-multibyte/pod.yaml"}}.Read()
	assert.NilError(t, err)
	for _, name := range []string{"env-multibyte", "affinity-missing-node"} {
		a := &application{Application: pod, name: "demo", watch: time.Second, shares: true}
		path := func(v judge.Verdict) string {
			return "../catalogue/testdata/recordings/" + name + ".default." + string(v) + ".jsonl.gz"
		}
		read := func(v judge.Verdict) *behaviour.Behaviour {
			s, err := a.Probe().Scenario()
			assert.NilError(t, err)
			seen, err := behaviour.Read(path(v), s)
			assert.NilError(t, err)
			return seen[0]
		}
		_, err := a.Learn(read(judge.Bug), read(judge.Bug))
		assert.ErrorIs(t, err, behaviour.ErrSame)
		_, err = a.Learn(read(judge.Fixed), read(judge.Bug))
		assert.NilError(t, err)
		s, err := a.Draft().Load("")
		assert.NilError(t, err)
		for _, verdict := range []judge.Verdict{judge.Fixed, judge.Bug} {
			outcome, err := judge.Replay(s, endingLater(path(verdict)))
			assert.NilError(t, err)
			assert.Check(t, cmp.Equal(outcome.Verdict, verdict), "%s\n%v", a.Draft().YAML(), outcome)
		}
	}
}

func TestWhichOlderReleaseIsTried(t *testing.T) {
	available := []release.Version{{Minor: 27, Patch: 5}, {Minor: 29, Patch: 4}, {Minor: 30, Patch: 3}}
	const refusal, crash = "> Error: the widget cannot be mounted here\n", "> panic: runtime error: divide by zero\n"
	for text, want := range map[string]string{
		refusal:                                   "1.27.5",
		refusal + "\nServer Version: v1.30.1":     "",
		crash + "\nServer Version: v1.30.1":       "1.29.4",
		crash + "\nServer Version: v1.30.3":       "",
		refusal + "\nIt works on Kubernetes 1.29": "",
		"Nothing is printed.":                     "",
	} {
		recipe, err := bugreport.Parse([]byte("~~~\nkubectl get pods\n~~~\n"+text)).Recipe("demo", time.Second, nil)
		assert.NilError(t, err)
		d := Drafter{recipe: recipe}
		d.pickOlder(available, available[2])
		assert.Check(t, cmp.Equal(fmt.Sprint(d.older), "["+want+"]"), text)
	}
}

func TestASkeletonAsksWhetherEachWorkloadIsReady(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "1")
	source := app.Source{Paths: []string{filepath.Join("testdata", "workloads.yaml")}}
	_, runs, err := Start(Options{Dir: dir, Source: source, Watch: time.Second, Out: io.Discard})
	assert.NilError(t, err)
	assert.Check(t, !runs)
	written, err := os.ReadFile(filepath.Join(dir, load.FileName))
	assert.NilError(t, err)
	golden.AssertBytes(t, written, "skeleton.yaml")
}
