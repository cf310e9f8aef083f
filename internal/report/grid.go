package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
)

var verdictOrder = []judge.Verdict{
	judge.Bug, judge.Fixed, judge.Healthy, judge.Inconclusive, judge.Error, judge.Skipped,
}

func needsALook(run result.Result) bool { return run.Contradicts() || run.Undecided() }

type tally struct {
	verdicts                map[judge.Verdict]int
	contradicted, undecided int
}

func (r *Report) tally() tally {
	t := tally{verdicts: map[judge.Verdict]int{}, undecided: countFunc(r.Results, result.Result.Undecided)}
	// Among repeats of a flaky bug, a miss beside a hit contradicts nothing.
	hit := map[string]bool{}
	for _, run := range r.Results {
		key := run.Name() + run.Target()
		hit[key] = hit[key] || run.Verdict == judge.Bug
	}
	for _, run := range r.Results {
		t.verdicts[run.Verdict]++
		if run.Contradicts() && (run.Expected != judge.Bug || !hit[run.Name()+run.Target()]) {
			t.contradicted++
		}
	}
	return t
}

func (t tally) String() string {
	var parts []string
	for _, verdict := range verdictOrder {
		if n := t.verdicts[verdict]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, verdict))
		}
	}
	text := cmp.Or(strings.Join(parts, ", "), "no runs")
	if t.contradicted > 0 {
		text += fmt.Sprintf("; %d NOT AS EXPECTED", t.contradicted)
	}
	return text
}

// grid is the results by scenario and release.
type grid struct {
	Targets []string
	Rows    []row
}

type row struct {
	Name  string
	Cells []cell
}

// cell is the runs of one case on one release.
type cell struct {
	Target string
	Runs   []result.Result
}

func (r *Report) grid() grid {
	var g grid
	byRelease := slices.Clone(r.Results)
	slices.SortStableFunc(byRelease, func(a, b result.Result) int {
		return cmp.Or(release.CompareText(a.Kubernetes, b.Kubernetes),
			release.CompareText(a.ControlPlane, b.ControlPlane),
			cmp.Compare(a.Runtime, b.Runtime), cmp.Compare(a.RuntimeAsked, b.RuntimeAsked))
	})
	for _, run := range byRelease {
		if !slices.Contains(g.Targets, run.Target()) {
			g.Targets = append(g.Targets, run.Target())
		}
	}
	for _, run := range r.Results {
		at := slices.IndexFunc(g.Rows, func(r row) bool { return r.Name == run.Name() })
		if at < 0 {
			at, g.Rows = len(g.Rows), append(g.Rows, row{Name: run.Name(), Cells: make([]cell, len(g.Targets))})
		}
		c := &g.Rows[at].Cells[slices.Index(g.Targets, run.Target())]
		c.Target, c.Runs = run.Target(), append(c.Runs, run)
	}
	slices.SortStableFunc(g.Rows, func(a, b row) int { return cmp.Compare(a.Name, b.Name) })
	return g
}

// Lead is the run that speaks for the cell: a hit, or else any answer.
func (c cell) Lead() result.Result {
	if len(c.Runs) == 0 {
		return result.Result{}
	}
	return slices.MinFunc(c.Runs, func(a, b result.Result) int {
		return slices.Index(verdictOrder, a.Verdict) - slices.Index(verdictOrder, b.Verdict)
	})
}

func (c cell) hits() (hits, answers int) {
	hits = countFunc(c.Runs, func(run result.Result) bool { return run.Verdict == judge.Bug })
	answers = countFunc(c.Runs, func(run result.Result) bool { return run.Verdict.Decided() })
	return hits, answers
}

func (c cell) String() string {
	lead := c.Lead()
	text := string(lead.Verdict)
	if hits, answers := c.hits(); answers > 1 && hits > 0 {
		text += fmt.Sprintf(" %d/%d", hits, answers)
	}
	if lead.Contradicts() {
		text += fmt.Sprintf(" (expected %s)", lead.Expected)
	}
	return text
}

func (r row) tried() []cell {
	return slices.DeleteFunc(slices.Clone(r.Cells), func(c cell) bool { return len(c.Runs) == 0 })
}

func (r row) spans() (spans []judge.Span) {
	for _, c := range r.tried() {
		spans = judge.Extend(spans, c.Target, c.Lead().Verdict)
	}
	return spans
}

// changes counts the turns between bug and fixed.
func changes(spans []judge.Span) int {
	var answers []judge.Verdict
	for _, span := range spans {
		if span.Verdict.Decided() {
			answers = append(answers, span.Verdict)
		}
	}
	return max(0, len(slices.Compact(answers))-1)
}
