package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/result"
)

// itemView is a difference or a finding, with the way to its moment.
type itemView struct {
	item
	// Moment is nil if the run that shows it is not on the page, or has no such entry.
	Moment *moment
	// Log is the last that its pod wrote.
	Log []string
	// Diff is how a finding's run differs from clean ones. It stands between Lines and After.
	Diff  []diffLine
	After []string
}

type diffLine struct {
	Text           string
	Added, Removed bool
}

// setDiff takes those out of its lines, to be shown as one block.
func (v *itemView) setDiff(diff []string) {
	if len(diff) == 0 {
		return
	}
	start := slices.Index(v.Lines, diff[0])
	v.Lines, v.After = v.Lines[:start], v.Lines[start+len(diff):]
	for _, line := range diff {
		v.Diff = append(v.Diff, diffLine{line, strings.HasPrefix(line, "+"), strings.HasPrefix(line, "-")})
	}
}

// maxLogLines is how many of those are shown.
const maxLogLines = 3

// section is one answer of a page, with its runs.
type section struct {
	*Report
	runs []*runView
}

// runOf returns the run that shows a difference: the one that broke, in the first round that was watched to its end.
func (s section) runOf(d result.Difference) *runView {
	watched := slices.DeleteFunc(slices.Clone(s.runs), func(run *runView) bool { return run.Verdict != judge.Fixed })
	side := 1
	if s.Compare.Upgrade || s.Compare.Next != "" || isMended(d) {
		side = 0
	}
	if side >= len(watched) {
		return nil
	}
	return watched[side]
}

// isMended says whether it is the earlier side of a difference that does not work.
func isMended(d result.Difference) bool {
	return strings.HasPrefix(d.What, "now ") || d.What == "no longer rejected"
}

// runWith returns the run that confirmed a finding. One of an earlier command is not on the page.
func (s section) runWith(f result.Finding) *runView {
	// An earlier run with the same evidence had other faults, and was not confirmed.
	for _, run := range slices.Backward(s.runs) {
		if slices.Equal(run.Evidence, f.Evidence) {
			return run
		}
	}
	return nil
}

// telling lists the runs that its answer rests on, that of its first item first.
func (s section) telling() (runs []*runView) {
	if s.Compare != nil {
		for _, d := range s.Compare.Differences {
			runs = append(runs, s.runOf(d))
		}
		runs = append(runs, s.runOf(result.Difference{}))
	}
	if s.Hunt != nil {
		for _, f := range s.Hunt.Findings {
			runs = append(runs, s.runWith(f))
		}
	}
	return slices.DeleteFunc(runs, func(run *runView) bool { return run == nil })
}

// items takes its runs' traces to have been read.
func (s section) items() (views []itemView) {
	a, _ := s.pageAnswer()
	for i, found := range a.Items {
		view := itemView{item: found}
		if s.Hunt != nil {
			view.setDiff(s.Hunt.Findings[i].Diff)
			if run := s.runWith(s.Hunt.Findings[i]); run != nil {
				view.Moment = run.Moment(run.Trace.strike)
			}
		} else if d := s.Compare.Differences[i]; s.runOf(d) != nil {
			view.Moment, view.Log = s.locate(d)
		}
		views = append(views, view)
	}
	return views
}

var namedPod = regexp.MustCompile(`\bpod/[a-z0-9.-]+`)

// locate finds the row that shows a difference, and the log of the pod that it names.
func (s section) locate(d result.Difference) (at *moment, log []string) {
	run, shown := s.runOf(d), d.To
	if isMended(d) || d.What == "pod replaced" {
		shown = d.From
	}
	pod := namedPod.FindString(shown)
	if gap, found := s.longestGap(d); found {
		if at = run.gapMoment(d.Object, d.Namespace, gap); at != nil { // a port that has never answered has no rows
			return at, nil
		}
	}
	ofIt := func(row *traceRow) bool {
		return row.namespace == d.Namespace && (row.about == d.Object || isMadeBy(row.about, d.Object))
	}
	ofPod := func(row *traceRow) bool { return row.about == pod && row.Kind == "object" || pod == "" && ofIt(row) }
	// A step has the words of a rejection or a warning, and an event those after its reason.
	words, _, _ := strings.Cut(shown, "\n")
	if d.What == "new warning event" {
		_, words, _ = strings.Cut(words, ": ")
	}
	field, isField := strings.CutPrefix(d.What, "field ")
	condition, isCondition := strings.CutPrefix(d.What, "condition ")
	changes := func(path string) func(*traceRow) bool {
		return func(row *traceRow) bool { return row.about == d.Object && strings.Contains(row.Detail, " "+path) }
	}
	rows := rowsSince{run.Trace.Rows, run.Trace.moveOf(d)}
	var found []int
	switch {
	case isField:
		path, _, _ := strings.Cut(field, "[") // the two name a list's items in different ways
		found = append(found, rows.last(changes(path)))
	case isCondition:
		found = append(found, rows.last(changes("status.conditions["+condition+"].status")))
	case d.What == "no longer made":
		found = append(found, rows.last(func(row *traceRow) bool { return row.about == d.Object }), len(rows.rows)-1)
	case d.What == "pod replaced":
		found = append(found, rows.first(func(row *traceRow) bool { return ofPod(row) && isLeaving(row) }))
	case len(strings.Fields(words)) > 1:
		found = append(found, rows.first(func(row *traceRow) bool {
			return (row.Kind == "step" || row.Kind == "event" && ofIt(row)) &&
				strings.Contains(row.Text+row.Detail, words)
		}))
	}
	found = append(found,
		rows.first(func(row *traceRow) bool { return ofPod(row) && (row.Tone == "crashing" || row.Tone == "failed") }),
		rows.last(func(row *traceRow) bool { return ofPod(row) && row.Lane != "" }),
		rows.last(ofIt), len(run.Trace.Rows)-1)
	best := slices.IndexFunc(found, func(row int) bool { return row >= 0 })
	return run.Moment(found[max(0, best)]), run.logOf(pod)
}

// isMadeBy goes by the names that controllers give. Both are KIND/NAME, and the maker's name may end with a *.
func isMadeBy(object, maker string) bool {
	kind, name, _ := strings.Cut(object, "/")
	makerKind, prefix, _ := strings.Cut(strings.TrimRight(maker, "-*"), "/")
	return slices.Contains(workloadKinds, kind) && slices.Contains(workloadKinds, makerKind) &&
		strings.HasPrefix(name, prefix+"-")
}

var workloadKinds = strings.Fields("pod replicaset deployment statefulset daemonset job cronjob")

func isLeaving(row *traceRow) bool {
	return strings.Contains(row.Detail, "+ metadata.deletionTimestamp") || strings.HasSuffix(row.Text, " is deleted")
}

// moveOf is the row at which a rehearsal left the state that a difference is compared with, or 0.
func (t *trace) moveOf(d result.Difference) int {
	if strings.Contains(d.When, "rollback") {
		return t.steps[probe.RollbackStep]
	}
	return max(t.steps[probe.UpgradeStep], t.steps[probe.NextStep])
}

// rowsSince searches the rows from one on. Its methods return -1 if none fits.
type rowsSince struct {
	rows []*traceRow
	from int
}

func (r rowsSince) first(fits func(*traceRow) bool) int {
	if at := slices.IndexFunc(r.rows[r.from:], fits); at >= 0 {
		return r.from + at
	}
	return -1
}

func (r rowsSince) last(fits func(*traceRow) bool) int {
	for i, row := range slices.Backward(r.rows[r.from:]) {
		if fits(row) {
			return r.from + i
		}
	}
	return -1
}

// longestGap is that of a Service whose requests are the difference.
func (s section) longestGap(d result.Difference) (longest result.Gap, found bool) {
	for _, traffic := range s.Compare.Traffic {
		isIt := "service/"+traffic.Service == d.Object && traffic.Namespace == d.Namespace
		for _, gap := range traffic.Gaps {
			if isIt && !strings.HasPrefix(d.What, "field ") && (!found || gap.Seconds > longest.Seconds) {
				longest, found = gap, true
			}
		}
	}
	return longest, found
}

// gapMoment is the first row with failed requests of that gap.
func (r *runView) gapMoment(service, namespace string, gap result.Gap) *moment {
	return r.Moment(slices.IndexFunc(r.Trace.Rows, func(row *traceRow) bool {
		return row.Kind == "probe" && row.about == service && row.namespace == namespace &&
			float64(row.At) >= 1000*gap.StartSeconds-100 // its start is rounded
	}))
}

func (r *runView) logOf(pod string) (lines []string) {
	for _, row := range r.Trace.Rows {
		if row.Kind == "log" && row.about == pod && pod != "" {
			lines = append(lines, row.Text)
		}
	}
	for _, workload := range r.Workloads {
		if workload.Object == pod && len(workload.Log) > 0 {
			lines = nil
			for _, line := range workload.Log {
				lines = append(lines, "log of "+pod+": "+line)
			}
		}
	}
	return lines[max(0, len(lines)-maxLogLines):]
}
