package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
)

// GitHub refuses a step summary over 1 MiB.
const markdownBudget = 900 << 10

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~@$#]")

// inline makes text safe in a heading or a table.
func inline(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(printable.Text(text)), " "), `\$0`)
}

// Fenced puts text in a block that nothing in it can close.
func Fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + text + "\n" + fence + "\n"
}

func (r *Report) writeMarkdown(out io.Writer) error {
	if len(r.Searches) > 0 {
		return r.writeParts(out, "markdown")
	}
	if a := r.answer(); a != nil {
		return a.writeMarkdown(out)
	}
	var page strings.Builder
	fmt.Fprintf(&page, "## relapse: %s\n\n", r.tally())
	if len(r.Missing) > 0 {
		fmt.Fprintf(&page, "**Missing shards: %s**\n\n", inline(strings.Join(r.Missing, ", ")))
	}
	if b := r.Bisect; b != nil {
		fmt.Fprintf(&page, "**%s**\n\n", inline(bisectAnswer(b)))
		for _, line := range bisectDetails(b) {
			fmt.Fprintf(&page, "- %s\n", inline(line))
		}
		if b.Compare != "" {
			fmt.Fprintf(&page, "- upstream changes: %s\n", inline(b.Compare))
		}
		page.WriteString("\n")
	}
	g := r.grid()
	page.WriteString("| scenario |")
	for _, target := range g.Targets {
		fmt.Fprintf(&page, " %s |", inline(target))
	}
	page.WriteString("\n|" + strings.Repeat(" --- |", len(g.Targets)+1) + "\n")
	for _, row := range g.Rows {
		fmt.Fprintf(&page, "| %s |", inline(row.Name))
		for _, c := range row.Cells {
			fmt.Fprintf(&page, " %s |", inline(c.String()))
		}
		page.WriteString("\n")
	}
	// What needs a look comes first, in case the rest does not fit.
	leftOut := 0
	for _, urgent := range []bool{true, false} {
		for _, run := range r.Results {
			if needsALook(run) != urgent || run.Verdict == judge.Skipped && len(r.Results) > 50 {
				continue
			}
			section := fmt.Sprintf("\n### %s\n\n%s", inline(headline(run)), Fenced("text", details(run)))
			if page.Len()+len(section) < markdownBudget {
				page.WriteString(section)
			} else {
				leftOut++
			}
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&page, "\nThe details of %s do not fit here; report.html has them.\n", count(leftOut, "run"))
	}
	_, err := io.WriteString(out, page.String())
	return err
}
