package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/scenario"
)

// listUpgrade is `relapse list --from V --to V`.
func listUpgrade(out io.Writer, scenarios []*scenario.Scenario, from, to, format string) error {
	if from == "" || to == "" {
		return errors.New("--from and --to go together; write them like --from 1.33.4 --to 1.34.3")
	}
	first, fromErr := release.ParseVersion(from)
	second, toErr := release.ParseVersion(to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	u := catalogue.CompareReleases(scenarios, first, second)
	if format == "json" {
		return report.WriteJSON(out, u.Listed())
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "From %s to %s:\n", u.From, u.To)
	section := func(heading string, scenarios []*scenario.Scenario) {
		if len(scenarios) > 0 {
			fmt.Fprintf(table, "\n%s (%d)\n", heading, len(scenarios))
		}
		for _, s := range scenarios {
			fmt.Fprintf(table, "  %s\t%s\n", s.Name, printable.Text(s.Summary))
		}
	}
	section("Fixes", u.Fixes)
	section("Brings", u.Brings)
	wordBetween(table, u.Between)
	section("In both", u.Stays)
	section("Unknown, because it was not measured", u.Unknown)
	if len(u.Unknown) > 0 {
		wordUnmeasured(table, u)
	} else if len(u.Fixes)+len(u.Brings)+len(u.Between) == 0 {
		fmt.Fprintln(table, "\nIt neither fixes nor brings a known bug.")
	}
	return table.Flush()
}

func wordBetween(table io.Writer, all []catalogue.Passing) {
	if len(all) > 0 {
		fmt.Fprintf(table, "\nIn releases between the two (%d)\n", len(all))
	}
	for _, passing := range all {
		var releases []string
		for _, version := range passing.Releases {
			releases = append(releases, version.String())
		}
		s := passing.Scenario
		fmt.Fprintf(table, "  %s\t%s (%s)\n", s.Name, printable.Text(s.Summary), strings.Join(releases, ", "))
	}
}

func wordUnmeasured(out io.Writer, u catalogue.Upgrade) {
	measured, _ := catalogue.Measurements() // a test reads it
	if releases := measured.Releases(); !slices.Contains(releases, u.From.String()) ||
		!slices.Contains(releases, u.To.String()) {
		fmt.Fprintf(out, "\nThe measured releases are %s.", strings.Join(releases, ", "))
	}
	fmt.Fprintf(out, "\nTo find out, run: relapse run -k %s -k %s\n", u.From, u.To)
}
