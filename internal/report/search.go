package report

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
)

// item is one difference of a comparison, or one finding of a hunt.
type item struct {
	Title string
	Lines []string
}

// answer is what a bisect, a comparison or a hunt has found, in a shape that every format can render.
type answer struct {
	Headline string
	// Failed is set if there are items that need attention, and Unknown if there is no answer.
	Failed, Unknown bool
	Items           []item
	// Traffic is set for a comparison that has sent requests.
	Traffic *trafficView
	// Lists say what the answer covers, and what it does not.
	Lists []item
	Notes []string
}

// maxListed is how many lines of a list a person is shown.
const maxListed = 30

// listed cuts a list to that length. more tells of the rest, if there is any.
func listed[T any](all []T) (shown []T, more []string) {
	if len(all) <= maxListed {
		return all, nil
	}
	return all[:maxListed], []string{fmt.Sprintf("and %d more, which %s has", len(all)-maxListed, File)}
}

func (a *answer) list(title string, lines []string) {
	if len(lines) > 0 {
		a.Lists = append(a.Lists, item{title, slices.Concat(listed(lines))})
	}
}

// answer is nil for plain runs.
func (r *Report) answer() *answer {
	switch {
	case r.Compare != nil:
		return compareAnswer(r.Compare)
	case r.Hunt != nil:
		return huntAnswer(r.Hunt)
	}
	return nil
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func countFunc[T any](list []T, counts func(T) bool) (n int) {
	for _, item := range list {
		if counts(item) {
			n++
		}
	}
	return n
}

func huntAnswer(h *result.Hunt) *answer {
	a := &answer{Headline: fmt.Sprintf("%s on %s: %s",
		h.Scenario, h.Kubernetes, count(len(h.Findings), "finding")), Failed: len(h.Findings) > 0}
	if a.Unknown = h.Problem != ""; a.Unknown && !a.Failed {
		a.Headline = "No answer: " + h.Problem
	} else if a.Unknown {
		a.Notes = append(a.Notes, "The hunt stopped early: "+h.Problem)
	}
	a.list("Broke a run, and not confirmed", h.Unconfirmed)
	a.list("Tried", h.Tried)
	a.list("Not tried", h.Untried)
	for _, f := range h.Findings {
		lines := slices.Concat(f.Struck, f.Evidence)
		if len(f.Diff) > 0 {
			lines = slices.Concat([]string{f.Oracle + ": " + f.Symptom}, f.Struck, f.Diff)
		}
		if len(f.Log) > 0 {
			lines = append(lines, "the controller's log:\n"+strings.Join(f.Log, "\n"))
		}
		for _, other := range f.Also {
			lines = append(lines, "also seen with "+other)
		}
		lines = append(lines, "to see it again, run: "+runCommand(f.Folder, f.Needs, f.Command))
		a.Items = append(a.Items, item{strings.Join(f.Faults, " and "), lines})
	}
	fates := map[string]int{}
	for _, attempt := range h.Attempts {
		fates[attempt.Fate]++
	}
	var counts []string
	for _, fate := range slices.Sorted(maps.Keys(fates)) {
		counts = append(counts, fmt.Sprintf("%s: %d", fate, fates[fate]))
	}
	if len(h.Attempts) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("Tried %d of %d candidates with seed %d (%s).",
			len(h.Attempts), h.Planned, h.Seed, strings.Join(counts, ", ")))
	}
	if len(h.Attempts) < h.Planned || h.Open {
		a.Notes = append(a.Notes, "To try the rest, run the same command again.")
	}
	return a
}

// runCommand runs a scenario that a search has saved. judge is the user's own command, if that was the judge.
func runCommand(folder string, needs []string, judge string) string {
	words := []string{"relapse", "run", folder}
	if judge != "" {
		words, judge = []string{"relapse", "exec", "--setup", folder}, " -- "+judge
	}
	for _, name := range needs {
		words = append(words, "--var", name+"=VALUE")
	}
	return shellescape.QuoteCommand(words) + judge
}

func (a *answer) exitCode() int {
	switch {
	case a.Failed:
		return ExitContradicted
	case a.Unknown:
		return ExitUndecided
	}
	return 0
}

func (a *answer) writeText(out io.Writer) {
	indented(out, "", "  ", a.Headline)
	for _, found := range slices.Concat(a.Items, a.Traffic.items(), a.Lists) {
		indented(out, "\n", "", found.Title)
		for _, line := range found.Lines {
			indented(out, "  ", "    ", line)
		}
	}
	if len(a.Notes) > 0 {
		indented(out, "\n", "", strings.Join(a.Notes, "\n"))
	}
}

// GitHub refuses a comment of over 65,536 characters. What was found may take the first of these bytes, and each
// list or note the second, so that what was not tried always has room.
const itemsBudget, sectionBudget = 32 << 10, 4 << 10

// within cuts a text to a size.
func within(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + " … (report.html has the rest)"
}

func (a *answer) writeMarkdown(out io.Writer) error {
	var page strings.Builder
	body := func(found item) string {
		// Backticks would make the fence longer.
		text := backticks.ReplaceAllString(printable.Text(strings.Join(found.Lines, "\n")), "```")
		return Fenced("text", within(text, sectionBudget))
	}
	fmt.Fprintf(&page, "## relapse: %s\n", within(inline(a.Headline), sectionBudget))
	for i, found := range a.Items {
		if page.Len() > itemsBudget {
			fmt.Fprintf(&page, "\n%d more do not fit here; report.html has them.\n", len(a.Items)-i)
			break
		}
		fmt.Fprintf(&page, "\n### %s\n\n%s", within(inline(found.Title), sectionBudget/4), body(found))
	}
	page.WriteString(a.Traffic.markdown())
	for _, list := range a.Lists {
		fmt.Fprintf(&page, "\n### %s\n\n%s", inline(list.Title), body(list))
	}
	var notes strings.Builder
	for _, note := range a.Notes {
		fmt.Fprintf(&notes, "\n%s\n", inline(note))
	}
	_, err := io.WriteString(out, page.String()+within(notes.String(), sectionBudget))
	return err
}

var backticks = regexp.MustCompile("`{4,}")

func (a *answer) junitCases() []junitCase {
	headline := printable.Text(a.Headline)
	var lines []string
	for _, list := range slices.Concat(a.Traffic.items(), a.Lists) {
		lines = append(lines, list.Title+":\n  "+strings.Join(list.Lines, "\n  "))
	}
	c := junitCase{
		Class: "relapse", Name: headline, Output: printable.Text(strings.Join(append(lines, a.Notes...), "\n")),
	}
	if a.Unknown {
		c.Error = &junitProblem{headline}
	}
	cases := []junitCase{c}
	for _, found := range a.Items {
		title := printable.Text(found.Title)
		cases = append(cases, junitCase{Class: "relapse", Name: title, Failure: &junitProblem{title},
			Output: printable.Text(strings.Join(found.Lines, "\n"))})
	}
	return cases
}

// WriteShrink prints a shrink's answer.
func WriteShrink(out io.Writer, s result.Shrink) {
	size := func(s result.Size) string {
		return fmt.Sprintf("%s, %s and %s", count(s.Steps, "step"), count(s.Objects, "object"), count(s.Lines, "line"))
	}
	fmt.Fprintf(out, "wrote %s after %s\n  from %s\n  to   %s\n",
		s.Out, count(s.Runs, "run"), size(s.Before), size(s.After))
	if len(s.Needs) > 0 {
		fmt.Fprintf(out, "Its secret variables are left out, so run it with: %s\n", runCommand(s.Out, s.Needs, ""))
	}
	if s.Good != "" {
		fmt.Fprintf(out, "It still gives fixed on %s.\n", s.Good)
	} else {
		fmt.Fprintln(out, "It was not checked on a release without the bug; name one with --good.")
	}
	if s.Tries > 1 {
		fmt.Fprintf(out, "The bug does not show in every run, so each candidate got up to %d.\n", s.Tries)
	}
	if !s.Complete {
		fmt.Fprintln(out, "This is the best so far. To go on, shrink that folder.")
	}
}
