package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
)

//go:embed page.html
var pageTemplate string

type page struct {
	*Report
	Tally tally
	Grid  grid
	// Pairs has a bug run beside a fixed one, for each scenario that has both.
	Pairs [][2]runView
	Runs  []runView
}

type runView struct {
	result.Result
	Remarks string
	Chart   *chart
}

func anchor(r result.Result) string { return "run-" + cache.Key(r.Label(), r.Dir) }

func (r *Report) writeHTML(out io.Writer) error {
	p := page{Report: r, Tally: r.tally(), Grid: r.grid()}
	for _, run := range r.Results {
		p.Runs = append(p.Runs, runView{Result: run, Remarks: remarks(run), Chart: drawChart(run)})
	}
	p.Pairs = pairs(p.Runs)
	t, err := template.New("page").Funcs(template.FuncMap{
		"bisectAnswer": bisectAnswer, "bisectDetails": bisectDetails,
		"anchor": anchor, "printable": Printable}).Parse(pageTemplate)
	if err == nil {
		err = t.Execute(out, p)
	}
	if err != nil {
		return fmt.Errorf("rendering the page: %w", err)
	}
	return nil
}

// pairs picks, for each scenario, the bug run and the fixed run whose releases are nearest.
func pairs(runs []runView) (found [][2]runView) {
	sorted := slices.DeleteFunc(slices.Clone(runs), func(r runView) bool { return r.Verdict != judge.Bug && r.Verdict != judge.Fixed })
	slices.SortStableFunc(sorted, func(a, b runView) int { return release.CompareText(a.Kubernetes, b.Kubernetes) })
	last, paired := map[string]runView{}, map[string]bool{}
	for _, view := range sorted {
		if before, seen := last[view.Scenario]; seen && before.Verdict != view.Verdict && !paired[view.Scenario] {
			found, paired[view.Scenario] = append(found, [2]runView{before, view}), true
		}
		last[view.Scenario] = view
	}
	return found
}
