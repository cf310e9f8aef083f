package report

import (
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

func TestATraceShowsEachPodsAnswerAndNoRound(t *testing.T) {
	r := result.Result{Dir: t.TempDir(), Evidence: []string{"pod/b: GET / answers 500: no"}}
	w, err := timeline.Create(filepath.Join(r.Dir, result.TimelineFile), timeline.Start{})
	assert.NilError(t, err)
	for _, e := range []timeline.Entry{
		{Recovery: &timeline.Recovery{}},
		{Probe: &timeline.Probe{Name: "GET /", Pod: "a", Status: 500, Body: "no", More: true}},
		{Probe: &timeline.Probe{Name: "GET /", Pod: "b", Status: 500, Body: "no", More: true}},
		{Probe: &timeline.Probe{Name: "GET /", Pod: "c", Problem: "it has no address"}},
		{Asked: &timeline.Asked{Probe: "GET /", Requests: 2}},
		{Recovery: &timeline.Recovery{Over: true}},
	} {
		w.Add(e)
	}
	assert.NilError(t, w.Close())
	shown := readTrace(r, new(pageBudget))
	var texts []string
	for _, row := range shown.Rows {
		texts = append(texts, row.Text)
	}
	assert.DeepEqual(t, texts, []string{
		"a fault is on, or the cluster has yet to recover",
		"pod/a: GET / answers 500: no",
		"pod/b: GET / answers 500: no",
		"pod/c: GET / could not be asked: it has no address",
		"the cluster has recovered",
	})
	assert.DeepEqual(t, shown.Moments, []int{2})
}
