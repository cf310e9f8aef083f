package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/viewer.js
	pageScript string
)

type page struct {
	*Report
	Answer *answer
	// Tone is the verdict whose colour the answer has.
	Tone  judge.Verdict
	Items []itemView
	Grid  grid
	Pairs []*pair
	Runs  []*runView

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

type runView struct {
	result.Result
	ID      string
	Remarks string
	Trace   *trace
	// Open is set for the one whose timeline shows at once.
	Open bool
}

// moment is a link to a row of a run's timeline.
type moment struct {
	Run, Time, Text string
	Row             int
}

// Moment is nil for a row that the run does not have.
func (r *runView) Moment(row int) *moment {
	if row < 0 {
		return nil
	}
	at := r.Trace.Rows[row]
	return &moment{Run: r.ID, Row: row, Time: fmt.Sprintf("%.1fs", float64(at.At)/1000), Text: at.Text}
}

func anchor(r result.Result) string { return "run-" + cache.Key(r.Label(), r.Dir) }

// pageAnswer is the first thing on the page.
func (r *Report) pageAnswer() (*answer, judge.Verdict) {
	a := r.answer()
	switch t := r.tally(); {
	case len(r.Searches) > 0:
		a = r.mergedAnswer()
	case a != nil:
	case r.Bisect != nil:
		a = &answer{Headline: bisectAnswer(r.Bisect), Notes: bisectDetails(r.Bisect), Unknown: r.Bisect.Problem != ""}
		if !a.Unknown {
			return a, judge.Healthy
		}
	case len(r.Results) == 1:
		return &answer{Headline: headline(r.Results[0])}, r.Results[0].Verdict
	default:
		a = &answer{Headline: t.String(), Failed: t.contradicted > 0, Unknown: r.ExitCode() == ExitUndecided}
		if !a.Failed && !a.Unknown {
			return a, judge.Healthy
		}
	}
	tones := map[int]judge.Verdict{0: judge.Fixed, ExitContradicted: judge.Bug, ExitUndecided: judge.Inconclusive}
	return a, tones[a.exitCode()]
}

func (r *Report) writeHTML(out io.Writer) error {
	hash := sha256.Sum256([]byte(pageScript))
	p := page{
		Report: r, Grid: r.grid(),
		Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	p.Answer, p.Tone = r.pageAnswer()
	var sections []section
	var telling []*runView
	for _, part := range r.parts() {
		s := newSection(part)
		sections, telling = append(sections, s), append(telling, s.telling()...)
		p.Runs, p.Pairs = append(p.Runs, s.runs...), append(p.Pairs, s.pairs()...)
	}
	p.readTraces(telling)
	for _, s := range sections {
		p.addItems(s)
	}
	functions := template.FuncMap{"anchor": anchor, "text": printable.Text, "gap": describeGap,
		"number": func(index int) int { return index + 1 }}
	t, err := template.New("page").Funcs(functions).Parse(pageTemplate)
	if err == nil {
		err = t.Execute(out, p)
	}
	if err != nil {
		return fmt.Errorf("rendering the page: %w", err)
	}
	return nil
}

func newSection(part *Report) section {
	s := section{Report: part}
	for _, run := range part.Results {
		s.runs = append(s.runs, &runView{Result: run, ID: anchor(run), Remarks: remarks(run)})
	}
	if part.Hunt == nil {
		return s
	}
	for _, f := range part.Hunt.Findings {
		if run := s.runWith(f); run != nil {
			run.Next = "to see it again, run: " + runCommand(f.Folder, f.Needs, f.Command)
		}
	}
	return s
}

// addItems adds what a section has found. In a merge, its own answer and lists become items too.
func (p *page) addItems(s section) {
	if len(p.Searches) == 0 {
		p.Items = s.items()
		return
	}
	a, _ := s.pageAnswer()
	p.Items = slices.Concat(p.Items, []itemView{{item: item{a.Headline, a.Notes}}}, s.items())
	for _, list := range a.Lists {
		p.Items = append(p.Items, itemView{item: list})
	}
}

// GapMoment leads to a gap in a Service's traffic.
func (p page) GapMoment(service serviceView, gap result.Gap) *moment {
	run := section{p.Report, p.Runs}.runOf(result.Difference{})
	if run == nil {
		return nil
	}
	return run.gapMoment("service/"+service.Service, service.Namespace, gap)
}

// pairs pairs each finding's run with the clean one, the two runs at a bisect's boundary, or those of each scenario.
func (s section) pairs() (found []*pair) {
	runs := s.runs
	clean := slices.IndexFunc(runs, func(run *runView) bool { return run.Verdict == judge.Fixed })
	if s.Hunt != nil {
		for _, f := range s.Hunt.Findings {
			if run := s.runWith(f); run != nil && clean >= 0 {
				found = append(found, &pair{Bug: run, Fixed: runs[clean], Title: strings.Join(f.Faults, " and ")})
			}
		}
		return found
	}
	if b := s.Bisect; b != nil && b.Before != nil && b.After != nil {
		runs = slices.DeleteFunc(slices.Clone(runs), func(run *runView) bool {
			return run.ID != anchor(*b.Before) && run.ID != anchor(*b.After)
		})
	}
	return pairs(runs)
}

// readTraces gives the page's room first to the runs that need a look.
func (p *page) readTraces(telling []*runView) {
	order := slices.DeleteFunc(slices.Clone(p.Runs), func(run *runView) bool { return !needsALook(run.Result) })
	order = append(telling, order...)
	for _, both := range p.Pairs {
		order = append(order, both.Bug, both.Fixed)
	}
	room := pageBudget
	for i, run := range append(order, p.Runs...) {
		if run.Trace == nil {
			run.Trace, run.Open = readTrace(run.Result, &room), i == 0
		}
	}
	for _, both := range p.Pairs {
		both.lineUp()
	}
}
