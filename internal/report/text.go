package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
)

func indented(out io.Writer, first, rest, text string) {
	fmt.Fprintln(out, first+strings.ReplaceAll(printable.Text(strings.TrimSpace(text)), "\n", "\n"+rest))
}

func headline(r result.Result) string {
	return strings.TrimSpace(fmt.Sprintf("%s: %s %s", r.Label(), r.Verdict, remarks(r)))
}

func remarks(r result.Result) string {
	var details []string
	switch {
	case r.Contradicts():
		details = append(details, "EXPECTED "+string(r.Expected))
	case r.Expected == r.Verdict:
		details = append(details, "as expected")
	}
	if r.Fidelity != "" {
		details = append(details, r.Fidelity)
	}
	if r.Saved {
		details = append(details, "a saved verdict")
	} else if r.Seconds > 0 {
		details = append(details, fmt.Sprintf("%.1fs", r.Seconds))
	}
	if !r.Saved && r.ClusterSeconds >= r.Seconds+1 {
		details = append(details, fmt.Sprint(time.Duration(r.ClusterSeconds)*time.Second, " in the cluster"))
	}
	return strings.TrimSuffix("("+strings.Join(details, ", ")+")", "()")
}

// WriteResult prints a verdict with its evidence.
func WriteResult(out io.Writer, r result.Result) {
	indented(out, "", "", headline(r))
	for _, quote := range r.Evidence {
		indented(out, "  > ", "    ", quote)
	}
	if line := r.WitnessLine(); line != "" {
		indented(out, "  ", "    ", line)
	}
	for _, workload := range r.Workloads {
		indented(out, "  ! ", "  ", strings.ReplaceAll(strings.Join(workload.Lines(), "\n"), "\n", "\n  "))
	}
	if len(r.Notes) > 0 {
		indented(out, "  note: ", "  note: ", strings.Join(r.Notes, "\n"))
	}
	if r.Dir != "" {
		fmt.Fprintln(out, "  timeline and logs:", r.Dir)
	}
	if r.Next != "" {
		indented(out, "  next: ", "    ", r.Next)
	}
	if k := r.Kept; k != nil && k.Node == "" {
		fmt.Fprintf(out,
			"  its objects are still there, for you to delete:\n    kubectl --kubeconfig %s -n %s get all\n",
			shellescape.Quote(k.Kubeconfig), k.Namespace)
	} else if k != nil {
		fmt.Fprintf(out, "  the cluster is still up, until `%s`:\n", strings.TrimSpace("relapse clean "+k.Name))
		fmt.Fprintf(out, "    kubectl --kubeconfig %s -n %s get pods\n    docker -H %s exec -it %s bash\n",
			shellescape.Quote(k.Kubeconfig), k.Namespace, k.DockerHost, k.Node)
	}
	fmt.Fprintln(out)
}

var stripMarks = map[judge.Verdict]string{
	judge.Bug: "B", judge.Fixed: ".", judge.Healthy: "h", judge.Inconclusive: "?", judge.Error: "!", judge.Skipped: "-",
}

// WriteSummary prints what the results say together.
func (r *Report) WriteSummary(out io.Writer) {
	if r.Bisect != nil {
		r.writeBisect(out)
		return
	}
	if a := r.answer(); a != nil {
		a.writeText(out)
		return
	}
	g := r.grid()
	for _, row := range g.Rows {
		cells := row.tried()
		for _, c := range cells {
			if hits, answers := c.hits(); len(c.Runs) > 1 && answers > 0 {
				fmt.Fprintf(out, "%s %s: hit rate %d of %d (%d%%)\n",
					row.Name, c.Target, hits, answers, 100*hits/answers)
			}
		}
		if len(cells) > 2 {
			writeStrip(out, row)
		}
	}
	if len(r.Results) > 1 {
		fmt.Fprintln(out, r.tally())
	}
	if len(r.Missing) > 0 {
		fmt.Fprintln(out, "MISSING shards:", strings.Join(r.Missing, ", "))
	}
}

// WriteTable prints a line for each run.
func (r *Report) WriteTable(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tKUBERNETES\tVERDICT\tEXPECTED\tTIME")
	for _, run := range r.Results {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.0fs\n", run.Name(), printable.Text(run.Target()), run.Verdict,
			cmp.Or(run.Expected, "-"), run.Seconds)
	}
	_ = table.Flush() // as for the other lines
	fmt.Fprintln(out, r.tally())
}

func writeStrip(out io.Writer, row row) {
	var strip strings.Builder
	for _, c := range row.tried() {
		strip.WriteString(stripMarks[c.Lead().Verdict])
	}
	fmt.Fprintf(out, "%s  %s\n", row.Name, strip.String())
	for _, span := range row.spans() {
		fmt.Fprintf(out, "  %s %-12s %s\n", stripMarks[span.Verdict], span.Verdict, span.Releases())
	}
	if n := changes(row.spans()); n > 1 {
		fmt.Fprintf(out,
			"  history is not monotonic: the verdict changes %d times, and a bisect finds only one of those\n", n)
	}
}

// WriteKnownBugs says which bugs each release has. Only exact scenarios can tell.
func (r *Report) WriteKnownBugs(out io.Writer) {
	g := r.grid()
	for i, target := range g.Targets {
		var present, unknown []string
		answered := 0
		for _, row := range g.Rows {
			switch lead := row.Cells[i].Lead(); {
			case lead.Fidelity != "exact" || lead.Verdict == judge.Skipped:
			case lead.Undecided():
				unknown = append(unknown, lead.Scenario)
			case lead.Verdict == judge.Bug:
				present = append(present, fmt.Sprintf("  %s: %s", lead.Scenario, lead.Summary))
				fallthrough
			default:
				answered++
			}
		}
		if answered+len(unknown) == 0 {
			continue
		}
		fmt.Fprintf(out, "\nKubernetes %s has %d of the %d known bugs that were checked\n",
			target, len(present), answered)
		if len(unknown) > 0 {
			present = append(present, "  no answer for: "+strings.Join(unknown, ", "))
		}
		if len(present) > 0 {
			fmt.Fprintln(out, printable.Text(strings.Join(present, "\n")))
		}
	}
}

// bisectAnswer is the bisect's conclusion in one line.
func bisectAnswer(b *result.Bisect) string {
	if b.Before == nil || b.After == nil {
		return b.Scenario + ": no answer: " + b.Problem
	}
	what := "the bug arrives"
	if b.After.Verdict == judge.Fixed {
		what = "the fix arrives"
	} else if b.After.StoppedAtWait() {
		what = fmt.Sprintf("the wait of step %d stops holding", b.After.UnmetStep)
	}
	if len(b.Untried) > 0 {
		what += " somewhere"
	}
	return fmt.Sprintf("%s: %s between %s → %s", b.Scenario, what, b.Before.Tested(), b.After.Tested())
}

// BisectLines words a bisect's answer, with what qualifies it.
func BisectLines(b *result.Bisect) []string {
	return append([]string{bisectAnswer(b)}, bisectDetails(b)...)
}

// bisectDetails is what qualifies the answer.
func bisectDetails(b *result.Bisect) []string {
	var lines []string
	for _, untried := range b.Untried {
		lines = append(lines,
			fmt.Sprintf("%s could not be tried (%s): %s", untried.Tested(), untried.Verdict, untried.Reason))
	}
	if rate := b.Rate; rate != nil {
		lines = append(lines, fmt.Sprintf(
			"the bug showed in %d of %d runs at the bad end, so fixed took %d clean runs: confidence %.1f%%",
			rate.Hits, rate.Runs, rate.CleanRuns, 100*rate.Confidence))
	}
	return slices.Concat(lines, b.Notes)
}

func (r *Report) writeBisect(out io.Writer) {
	b := r.Bisect
	if b.Before != nil && b.After != nil {
		WriteResult(out, *b.Before)
		WriteResult(out, *b.After)
	} else if len(r.Results) > 0 {
		WriteResult(out, r.Results[len(r.Results)-1])
	}
	saved := countFunc(r.Results, func(run result.Result) bool { return run.Saved })
	indented(out, "", "", fmt.Sprintf("%s (%d runs, %d from saved verdicts)", bisectAnswer(b), len(r.Results), saved))
	for _, line := range bisectDetails(b) {
		indented(out, "  ", "    ", line)
	}
	if b.Compare != "" {
		fmt.Fprintln(out, "  upstream changes:", b.Compare)
	}
}
