package report

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

const hostile = "<script>alert(1)</script> ``` | ]]> \x1b[2J\x00"

func ran(version string, verdict, expected judge.Verdict) result.Result {
	r := result.Result{
		Scenario: "demo", Summary: "A demo", Fidelity: "exact", Kubernetes: version, Runtime: "containerd",
		Expected: expected, Seconds: 1.5,
	}
	outcome := judge.Outcome{Verdict: verdict, Evidence: []string{"event pod/web Warning Failed (kubelet): " + hostile}}
	if !verdict.Decided() {
		outcome = judge.Outcome{Verdict: verdict, Reason: "a reason"}
	}
	r.SetOutcome(outcome)
	return r
}

func sweep() *Report {
	return &Report{Version: Version, Results: []result.Result{
		ran("1.30.3", judge.Bug, judge.Fixed), ran("1.9.0", judge.Skipped, ""), ran("1.20.1", judge.Bug, judge.Bug),
		ran("1.21.0", judge.Fixed, ""), ran("1.22.4", judge.Fixed, ""), ran("1.25.3", judge.Error, ""),
	}}
}

func render(t *testing.T, r *Report, format string) string {
	t.Helper()
	var out strings.Builder
	assert.NilError(t, r.Write(&out, format))
	return out.String()
}

func TestFormats(t *testing.T) {
	for _, format := range []string{"text", "json", "junit", "markdown"} {
		text := render(t, sweep(), format)
		golden.Assert(t, text, "sweep."+format)
		assert.Check(t, !strings.ContainsAny(text, "\x1b\x00"), format)
	}
	var parsed struct {
		Outputs []string `xml:"testsuite>testcase>system-out"`
	}
	assert.NilError(t, xml.Unmarshal([]byte(render(t, sweep(), "junit")), &parsed))
	assert.Check(t, cmp.Contains(parsed.Outputs[0], printable.Text(hostile)))
}

func TestThePageDrawsClusterTextAsText(t *testing.T) {
	r := sweep()
	r.Results[2].Dir = t.TempDir()
	w, err := timeline.Create(filepath.Join(r.Results[2].Dir, result.TimelineFile), timeline.Start{})
	assert.NilError(t, err)
	w.Add(timeline.Entry{Step: &timeline.Step{Text: `" onload="x`}})
	w.Add(timeline.Entry{Log: &timeline.Line{Pod: "web", Message: "\u202e</script>"}})
	w.Add(timeline.Entry{Event: &timeline.Event{
		Kind: "Pod", Name: "web", Type: "Warning", Reason: "Failed", Source: "kubelet", Message: hostile,
	}})
	assert.NilError(t, w.Close())
	page := render(t, r, "html")
	assert.Check(t, !strings.Contains(page, "<script>alert") && !strings.ContainsAny(page, "\x1b\x00\u202e") &&
		!strings.Contains(page, `" onload="`) && !strings.Contains(page, "ZgotmplZ"))
	for _, want := range []string{"&lt;script&gt;", `"e":true`, "Bug beside fix", "This run has no timeline."} {
		assert.Check(t, strings.Contains(page, want), want)
	}
}

func TestExitCodes(t *testing.T) {
	bug, skipped, broken := ran("1.30.3", judge.Bug, judge.Bug), ran("1.31.4", judge.Skipped, judge.Bug), ran("1.32.2",
		judge.Error, "")
	for name, c := range map[string]struct {
		results []result.Result
		want    int
	}{
		"as expected":          {[]result.Result{bug, skipped}, 0},
		"contradicted":         {[]result.Result{broken, ran("1.30.3", judge.Fixed, judge.Bug)}, ExitContradicted},
		"undecided":            {[]result.Result{bug, broken}, ExitUndecided},
		"nothing but skipped":  {[]result.Result{skipped}, ExitUndecided},
		"a miss among repeats": {[]result.Result{bug, ran("1.30.3", judge.Fixed, judge.Bug)}, 0},
		"a hit where none must be": {
			[]result.Result{ran("1.30.3", judge.Fixed, judge.Fixed), ran("1.30.3", judge.Bug, judge.Fixed)}, ExitContradicted,
		},
	} {
		assert.Check(t, cmp.Equal((&Report{Results: c.results}).ExitCode(), c.want), name)
	}
}

func TestShardsMergeAndAreMissed(t *testing.T) {
	whole, dir := sweep(), t.TempDir()
	save := func(index int, folder string) {
		shard := Report{Version: Version, Results: whole.Results[2*index-2 : 2*index], Shard: &Shard{index, 3, "plan"}}
		assert.NilError(t, shard.Save(filepath.Join(dir, folder)))
	}
	save(3, "a")
	save(1, "b")
	merged, err := Load(dir)
	assert.NilError(t, err)
	assert.DeepEqual(t, merged.Missing, []string{"2/3"})
	save(2, "c")
	merged, err = Load(dir)
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(merged.MergedFrom, 3))
	merged.MergedFrom = nil
	assert.DeepEqual(t, merged, whole)
	save(2, "d")
	_, err = Load(dir)
	assert.ErrorContains(t, err, "shard 2/3 is there twice")
}

func TestThePageSaysWhatItLeavesOut(t *testing.T) {
	for want, content := range map[string]string{
		"The timeline is missing":  "",
		"has format version 99":    `{"start": {"version": 99}}` + "\n",
		"could not be read to its": `{"start": {"version": 1}}` + "\n{broken\n",
	} {
		r := ran("1.30.3", judge.Bug, "")
		if r.Dir = t.TempDir(); content != "" {
			assert.NilError(t, os.WriteFile(filepath.Join(r.Dir, result.TimelineFile), []byte(content), 0o600))
		}
		assert.Check(t, cmp.Contains(render(t, &Report{Results: []result.Result{r}}, "html"), want))
	}
	r, room := recorded(t, judge.Bug), 2000
	trace := readTrace(r, &room)
	assert.Check(t, cmp.Regexp(`^\d+ entries are left out`, trace.LeftOut))
	assert.Check(t, cmp.Contains(trace.Rows[trace.Moments[0]].Text, "invalid UTF-8"), "the evidence is kept")
}

// recorded is a real run of env-multibyte.
func recorded(t *testing.T, verdict judge.Verdict) result.Result {
	t.Helper()
	s, err := catalogue.FindOne("env-multibyte", "", load.Options{})
	assert.NilError(t, err)
	r := result.Result{
		Scenario: s.Name, Summary: s.Summary,
		Kubernetes: map[judge.Verdict]string{judge.Bug: "1.34.0", judge.Fixed: "1.33.4"}[verdict], Dir: t.TempDir(),
	}
	from, to := "../catalogue/testdata/recordings/env-multibyte.default."+string(verdict)+".jsonl.gz", filepath.Join(r.Dir,
		result.TimelineFile)
	assert.NilError(t, timeline.Rewrite(from, to, func(*timeline.Entry) bool { return true }))
	outcome, err := judge.Replay(s, judge.File(to))
	assert.NilError(t, err)
	r.SetOutcome(outcome)
	return r
}

func TestABugRunLinesUpWithAFixedOne(t *testing.T) {
	room := pageBudget
	var views []*runView
	for _, verdict := range []judge.Verdict{judge.Bug, judge.Fixed} {
		r := recorded(t, verdict)
		views = append(views, &runView{Result: r, Trace: readTrace(r, &room)})
	}
	both := pairs(views)[0]
	both.lineUp()
	first := slices.IndexFunc(both.Rows, func(row pairRow) bool { return row.First })
	assert.Assert(t, first > 0)
	assert.Check(t, cmp.Contains(both.Bug.Moment(both.Rows[first].Bug).Text, "Failed"))
}

func rehearsal(services int) *Report {
	c := &result.Comparison{
		From: "1.33.4", To: "1.34.3", Upgrade: true, Untried: []string{"ingress/web: no controller runs"},
		Stages: []result.Stage{
			{Text: "start", StartSeconds: 10, Seconds: 50}, {Text: "drain of worker", StartSeconds: 60, Seconds: 50},
		},
	}
	for i := range services {
		name := fmt.Sprint("web", i)
		c.Traffic = append(c.Traffic, result.Traffic{
			Service: name, Requests: 1300, Failed: 130, LongestGapSeconds: 10,
			Gaps: []result.Gap{
				{Port: 80, StartSeconds: 85, Seconds: 10, Failed: 130, Error: hostile, During: "drain of worker"},
			},
		})
		c.Differences = append(c.Differences, result.Difference{Object: "service/" + name, To: strings.Repeat("`*", 9000)})
		c.Tried = append(c.Tried, strings.Repeat("long ", 9000))
	}
	return &Report{Version: Version, Compare: c}
}

func TestEachFormatHasTheTrafficAndWhatWasNotTried(t *testing.T) {
	for _, format := range Formats {
		text := render(t, rehearsal(1), format)
		for _, want := range []string{"1300", "drain of worker", "ingress/web: no controller runs"} {
			assert.Check(t, strings.Contains(text, want), "%s lacks %s", format, want)
		}
	}
}

func TestTheMarkdownFitsAComment(t *testing.T) {
	text := render(t, rehearsal(500), "markdown")
	assert.Check(t, len(text) < 65_536, "it has %d bytes", len(text))
	assert.Check(t,
		strings.Contains(text, "no controller runs") && strings.Contains(text, "| service/web0 | 1300 | 130 |"))
}

func TestAComparisonInEachFormat(t *testing.T) {
	r := &Report{Version: Version, Results: []result.Result{ran("1.25.3", judge.Fixed, "")}, Compare: &result.Comparison{
		From: "1.24.3", To: "1.25.3",
		Differences: []result.Difference{{Object: "pod/web", What: "not ready", From: "ready", To: hostile}},
	}}
	for _, format := range Formats {
		text := render(t, r, format)
		assert.Check(t, strings.Contains(text, "not ready") && !strings.ContainsAny(text, "\x1b\x00"), format)
	}
	assert.Equal(t, r.ExitCode(), ExitContradicted)
	r.Compare.Differences = nil
	assert.Equal(t, r.ExitCode(), 0)
	r.Compare.Broken = []string{"pod/web does not become ready"}
	assert.Equal(t, r.ExitCode(), ExitUndecided)
}
