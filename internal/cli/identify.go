package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/identify"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/report"
)

func identifyCommand() *cobra.Command {
	var question identify.Question
	cmd := &cobra.Command{
		Use: "identify PATH... or -", Args: cobra.MinimumNArgs(1),
		Short:   "Say which known bugs a log, describe output or a dump of a cluster looks like",
		Example: "  kubectl describe pod web | relapse identify - -k 1.34.1\n  relapse identify must-gather.tar.gz",
	}
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringSliceVar(&question.Scenarios, "scenarios", nil,
		"compare with the scenarios in these `folders`, instead of the catalogue")
	cmd.Flags().StringVarP(&question.Release, "kubernetes", "k", "",
		"the cluster's `release`, in place of any that the input names")
	addRootFlag(cmd, &question.Root)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		question.Paths, question.Stdin = paths, cmd.InOrStdin()
		found, err := question.Answer()
		if err != nil {
			return err
		}
		for _, warning := range found.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable.Text(warning))
		}
		if *format == "json" {
			return report.WriteJSON(cmd.OutOrStdout(), found)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), printable.Text(wordMatches(found.Matches)))
		return err
	}
	return cmd
}

// wordMatches words only a likely match as an answer.
func wordMatches(found []identify.Bug) string {
	if len(found) == 0 {
		return "This looks like none of the known bugs.\n"
	}
	var out strings.Builder
	var likely []string
	for _, m := range found {
		if m.Confidence == identify.Likely.String() {
			likely = append(likely, m.Scenario)
		}
	}
	switch {
	case len(likely) > 0:
		fmt.Fprintf(&out, "This is likely %s.\n", strings.Join(likely, ", or "))
	case slices.ContainsFunc(found, func(m identify.Bug) bool { return m.Confidence == identify.Possible.String() }):
		out.WriteString("No known bug is likely. The input does not show enough to rule these in or out.\n")
	default:
		out.WriteString("This is probably none of the known bugs, although some of them print a similar message.\n")
	}
	for i, m := range found {
		fmt.Fprintf(&out, "\n%d. %s (%s): %s\n", i+1, m.Scenario, m.Confidence, m.Summary)
		wordMatch(&out, m)
	}
	return out.String()
}

func wordMatch(out io.Writer, m identify.Bug) {
	for i, source := range m.Sources {
		place := strings.TrimSuffix(fmt.Sprintf("%s:%d, %s", source.File, source.Line, source.Object), ", ")
		fmt.Fprintf(out, "   %s\n   > %s\n", place, m.Evidence[i])
	}
	if m.Confidence == identify.Unlikely.String() {
		fmt.Fprintf(out, "   - %s\n", m.Why[0])
		return
	}
	for _, why := range m.Why {
		fmt.Fprintf(out, "   - %s\n", why)
	}
	if m.Confidence == identify.Possible.String() {
		for _, hint := range m.Hints {
			fmt.Fprintf(out, "   it is this one if: %s\n", hint)
		}
		fmt.Fprintf(out, "   to settle it: %s\n", m.Check)
	}
	fmt.Fprintf(out, "   affected: %s\n   reproduce: %s\n", cmp.Or(m.Affected, "not known"), m.Command)
}
