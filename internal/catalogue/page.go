package catalogue

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
)

const pageIntro = `# The catalogue

<!-- Written by ` + "`go run ./hack/catalogue`" + ` from the scenarios and scenarios/measured.json. -->

` + "`relapse run -k VERSION`" + ` runs all of these and lists the bugs that the release has. ` + "`--tag`" +
	` selects by tag or fidelity.

## Upstream regressions

These are ` + "`exact`" + `: the real defect, in a real release. "Affected" is measured, with one run for each cell,
on conda-forge's builds with containerd 1.6, amd64 and cgroup v1. A range stands for the releases of the grid below
that are inside it, and says nothing of the others. ` + "`make sweep`" + ` measures them all again.

| scenario | bug | affected | tags | upstream |
| --- | --- | --- | --- | --- |
`

// Page writes docs/catalogue.md.
func Page(scenarios []*scenario.Scenario, measured Measured) []byte {
	page := bytes.NewBufferString(pageIntro)
	exact := slices.DeleteFunc(slices.Clone(scenarios),
		func(s *scenario.Scenario) bool { return s.Fidelity != "exact" })
	for _, s := range exact {
		row := measured.Scenarios[s.Name]
		fmt.Fprintf(page, "| %s | %s | %s | %s | %s |\n",
			link(s), s.Summary, row.Affected(), strings.Join(s.Tags, ", "), references(s))
	}
	writeGrid(page, exact, measured.Releases(), measured)
	page.WriteString("\n## The founding reports\n\n" +
		"Their releases are older than kind can start, so each brings the same failure about on real components." +
		" Its README says how.\n\n| scenario | bug | fidelity | reported | upstream |\n" +
		"| --- | --- | --- | --- | --- |\n")
	for _, s := range scenarios {
		if s.Fidelity != "exact" {
			fmt.Fprintf(page, "| %s | %s | %s | %s | %s |\n", link(s), s.Summary, s.Fidelity, s.Reported, references(s))
		}
	}
	return page.Bytes()
}

func writeGrid(page *bytes.Buffer, scenarios []*scenario.Scenario, releases []string, measured Measured) {
	marks := map[judge.Verdict]string{judge.Bug: "**B**", judge.Fixed: "·", judge.Skipped: "–", "": " "}
	page.WriteString("\n## By release\n\n**B** is bug, · is fixed, – is skipped because the release lacks what the " +
		"scenario needs, ? is no answer, and an empty cell has not been run.\n\n")
	fmt.Fprintf(page, "| scenario | %s |\n|%s\n",
		strings.Join(releases, " | "), strings.Repeat(" --- |", len(releases)+1))
	var unanswered string
	for _, s := range scenarios {
		row := measured.Scenarios[s.Name]
		page.WriteString("| " + s.Name + " |")
		for _, version := range releases {
			verdict := row.Verdicts[version]
			if page.WriteString(" " + cmp.Or(marks[verdict], "?") + " |"); marks[verdict] == "" {
				unanswered += fmt.Sprintf("\n- %s on %s is %s: %s", s.Name, version, verdict, row.Reasons[version])
			}
		}
		page.WriteString("\n")
	}
	if unanswered != "" {
		page.WriteString(unanswered + "\n")
	}
}

func link(s *scenario.Scenario) string { return fmt.Sprintf("[%s](../scenarios/%[1]s)", s.Name) }

func references(s *scenario.Scenario) string {
	var links []string
	for _, url := range s.References {
		links = append(links, fmt.Sprintf("[%s](%s)", path.Base(url), url))
	}
	return strings.Join(links, ", ")
}
