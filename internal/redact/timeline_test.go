package redact

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

// asking has the bug if the step printed the pattern, and the fix if it only ended.
func asking(t *testing.T, pattern string) *scenario.Scenario {
	t.Helper()
	text := fmt.Sprintf("apiVersion: relapse/v1\nkind: Scenario\nname: t\nsteps: [{sleep: 1s, name: s}]\n"+
		"bug: [{step: {name: s, output: %q}}]\nfixed: [{step: {name: s}}]", pattern)
	s, err := load.File(fstest.MapFS{"s.yaml": {Data: []byte(text)}}, "", "s.yaml")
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
		save(t, whole, saved, s)
		content, err := os.ReadFile(saved)
		assert.NilError(t, err)
		assert.Check(t, !strings.Contains(string(content), "hunter2") && !strings.Contains(string(content), "aHVudGVyMg"))
		got, err := Replay(asking(t, c.asked), saved)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(got.Verdict, c.want), c)
		assert.Check(t, cmp.Equal(strings.Contains(fmt.Sprint(got.Evidence), "a secret was taken out"), !c.want.Decided()),
			got)
	}
}

func save(t *testing.T, whole, saved string, s *scenario.Scenario) {
	t.Helper()
	r := New()
	r.LearnScenario(s)
	assert.NilError(t, r.LearnTimeline(whole))
	assert.NilError(t, r.Timeline(whole, saved, s))
}

// saved records the entries, and returns the path and the content of their copy.
func saved(t *testing.T, s *scenario.Scenario, entries ...timeline.Entry) (path, content string) {
	t.Helper()
	whole, path := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "saved")
	w, err := timeline.Create(whole, timeline.Start{Namespace: "run-7f3a"})
	assert.NilError(t, err)
	for _, e := range entries {
		w.Add(e)
	}
	assert.NilError(t, w.Close())
	save(t, whole, path, s)
	text, err := os.ReadFile(path)
	assert.NilError(t, err)
	return path, string(text)
}

func secretOf(value string) timeline.Entry {
	state := fmt.Sprintf(`{"data": {"key": %q}}`, base64.StdEncoding.EncodeToString([]byte(value)))
	return timeline.Entry{Object: &timeline.Object{Kind: "Secret", Name: "db", State: []byte(state)}}
}

func TestAnOrdinaryWordInASecretLeavesObjectsAsTheyAre(t *testing.T) {
	const state = `{"metadata":{"name":"shop","namespace":"run-7f3a","labels":{"app":"store"},` +
		`"creationTimestamp":"2026-01-02T03:04:05Z"},"spec":{"containers":[{"name":"web","image":"busybox",` +
		`"resources":{"limits":{"cpu":"1000"}}}]},"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
	for _, value := range strings.Fields(
		"True bug Running web shop store busybox status 1000 run-7f3a 2026-01-02T03:04:05Z") {
		pod := timeline.Entry{
			Object: &timeline.Object{Kind: "Pod", Namespace: "run-7f3a", Name: "shop", State: []byte(state)},
		}
		_, content := saved(t, asking(t, "x"), secretOf(value), pod, timeline.Entry{End: &timeline.End{}})
		assert.Check(t, cmp.Contains(content, `"namespace":"run-7f3a","name":"shop","state":`+state), value)
		assert.Check(t, cmp.Contains(content, `{"data":{"key":"[redacted]"}}`), value)
		assert.Check(t, !strings.Contains(content, "renamed"), value)
	}
}

func TestEachPartOfATimelineLosesItsSecrets(t *testing.T) {
	const marker = "MARKER-7f3a"
	var e timeline.Entry
	fill(reflect.ValueOf(&e).Elem(), "", marker)
	e.Start, e.Sent, e.Object.State = nil, nil, []byte(`{"a": ["x\\", "say \"`+marker+`\""], "`+marker+`": 1}`)
	path, content := saved(t, asking(t, "x"), secretOf(marker), e)
	assert.Check(t, !strings.Contains(content, marker), content)
	assert.Check(t, cmp.Contains(content, `{"a":["x\\","say \"[redacted]\""],"[redacted]":1}`))
	assert.Check(t, timeline.Scan(path, func(*timeline.Entry) {}))
}

// fill puts text into each string under a value, but those that relapse makes itself.
func fill(value reflect.Value, key, text string) {
	switch value.Kind() {
	case reflect.String:
		if !ownFields[key] {
			value.SetString(text)
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), key, text)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), key, text)
	case reflect.Map:
		if value.Type() == reflect.TypeFor[map[string]string]() {
			value.Set(reflect.ValueOf(map[string]string{"key": text}))
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.IsExported() {
				fill(member, field.Name, text)
			}
		}
	default:
	}
}

func TestAValueWrappedOverTheLinesOfOneContainer(t *testing.T) {
	line := func(pod, text string) timeline.Entry {
		return timeline.Entry{Log: &timeline.Line{Pod: pod, Message: text}}
	}
	_, content := saved(t, asking(t, "x"), line("a", "it is MARK"), line("b", "other"), line("a", "ER-7f"),
		line("a", "3a-xyz."), secretOf("MARKER-7f3a-xyz"))
	for _, want := range []string{`"it is [redacted]"`, `"other"`, `"[redacted]"`, `"[redacted]."`} {
		assert.Check(t, cmp.Contains(content, want))
	}
}

func TestALineThatContinuesKeepsItsStart(t *testing.T) {
	for _, secret := range []string{"hunter2", "MARKER-7f3a-longer-than-the-mask"} {
		start := "as " + secret + " ready"
		path, _ := saved(t, asking(t, "x"), secretOf(secret),
			timeline.Entry{Log: &timeline.Line{Pod: "a", Message: start + " and failed", Continues: len(start)}},
			timeline.Entry{Output: &timeline.Output{Step: "s", Message: start + " and failed", Continues: len(start)}})
		var starts []string
		assert.NilError(t, timeline.Scan(path, func(e *timeline.Entry) { starts = append(starts, e.Continued()) }))
		assert.Check(t, cmp.DeepEqual(starts[2:], []string{"as [redacted] ready", "as [redacted] ready"}))
	}
}

func TestASecretInANameLeavesNoVerdict(t *testing.T) {
	pod := timeline.Entry{Object: &timeline.Object{Kind: "Pod", Name: "job-marker7f3a"}}
	path, content := saved(t, asking(t, "x"), secretOf("marker7f3a"), pod,
		timeline.Entry{Step: &timeline.Step{Name: "s"}}, timeline.Entry{Step: &timeline.Step{Name: "s", Ended: true}},
		timeline.Entry{Judging: &timeline.Mark{}}, timeline.Entry{End: &timeline.End{}})
	assert.Check(t, !strings.Contains(content, "marker7f3a"))
	got, err := Replay(asking(t, "x"), path)
	assert.NilError(t, err)
	assert.Equal(t, got.Verdict, judge.Inconclusive)
}

func TestProbesThatDifferOnlyInASecretStayApart(t *testing.T) {
	mustLoad := func(tokens ...string) (*scenario.Scenario, []string) {
		var s scenario.Scenario
		var names []string
		for _, token := range tokens {
			o := scenario.Observation{HTTP: &scenario.HTTPMatch{Pod: "web", Path: "/?token=" + token}}
			s.Fixed, names = append(s.Fixed, o), append(names, o.Need().ProbeName())
		}
		return &s, names
	}
	s, names := mustLoad("right1", "wrong2")
	c := copying{Redactor: New()}
	first, second := c.probeName(names[0]), c.probeName(names[1])
	recorded := []string{first, second}
	assert.Check(t, !strings.Contains(first+second, "right1") && !strings.Contains(first+second, "wrong2"))
	assert.DeepEqual(t, realNames(recorded, s, nil), map[string]string{first: names[0], second: names[1]})

	// An answer and the end of its round go by the name of their source.
	_, content := saved(t, s, timeline.Entry{Listen: &timeline.Listen{Source: timeline.Source{Probe: names[0]}}},
		timeline.Entry{Probe: &timeline.Probe{Name: names[0]}}, timeline.Entry{Asked: &timeline.Asked{Probe: names[0]}})
	assert.Check(t, cmp.Equal(strings.Count(content, first), 3), content)

	s, names = mustLoad(standIn, "wrong2")
	assert.DeepEqual(t, realNames(recorded, s, nil), map[string]string{first: names[0], second: names[1]})
	for _, token := range []string{"other3", standIn} {
		s, _ = mustLoad(token)
		assert.Check(t, cmp.Len(realNames(recorded, s, nil), 0), token)
	}
}
