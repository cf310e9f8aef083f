package redact

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// asking has the bug if the step printed the pattern, and the fix if it only ended.
func asking(t *testing.T, pattern string) *scenario.Scenario {
	t.Helper()
	text := fmt.Sprintf("apiVersion: relapse/v1\nkind: Scenario\nname: t\nsteps: [{sleep: 1s, name: s}]\n"+
		"bug: [{step: {name: s, output: %q}}]\nfixed: [{step: {name: s}}]", pattern)
	s, err := scenario.Load(fstest.MapFS{"s.yaml": {Data: []byte(text)}}, "", "s.yaml")
	assert.NilError(t, err)
	return s
}

func TestASavedTimelineAnswersOnlyWhatItsSecretsDidNotTouch(t *testing.T) {
	whole := filepath.Join(t.TempDir(), "whole")
	w, err := timeline.Create(whole, timeline.Start{})
	assert.NilError(t, err)
	for _, e := range []timeline.Entry{
		{Step: &timeline.Step{Name: "s"}},
		{Step: &timeline.Step{Name: "s", Ended: true, Output: "logged in with hunter2"}},
		{Object: &timeline.Object{Kind: "Secret", Name: "late", State: []byte(`{"data": {"password": "aHVudGVyMg=="}}`)}},
		{Judging: &timeline.Mark{}},
		{End: &timeline.End{}},
	} {
		w.Add(e)
	}
	assert.NilError(t, w.Close())

	for _, c := range []struct {
		ran, asked string
		want       judge.Verdict
	}{
		{"refused", "refused", judge.Fixed},
		{"refused", "denied", judge.Inconclusive},
		{"hunter2", "hunter2", judge.Inconclusive},
		{"redacted", "redacted", judge.Inconclusive},
	} {
		saved, s := filepath.Join(t.TempDir(), "saved"), asking(t, c.ran)
		assert.NilError(t, ForScenario(s).Timeline(whole, saved, s))
		content, err := os.ReadFile(saved)
		assert.NilError(t, err)
		assert.Check(t, !strings.Contains(string(content), "hunter2") && !strings.Contains(string(content), "aHVudGVyMg"))
		got, err := judge.Replay(asking(t, c.asked), judge.File(saved))
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(got.Verdict, c.want), c)
		assert.Check(t, cmp.Equal(strings.Contains(fmt.Sprint(got.Evidence), "a secret was taken out"), !c.want.Decided()), got)
	}
}
