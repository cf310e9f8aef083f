package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/identify"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
)

type identification struct {
	Matches  []identified `json:"matches"`
	Warnings []string     `json:"warnings,omitempty"`
}

type identified struct {
	Scenario   string   `json:"scenario"`
	Confidence string   `json:"confidence"`
	Why        []string `json:"why"`
	Evidence   []string `json:"evidence"`
	// Sources has the place of each line of Evidence.
	Sources  []evidenceSource `json:"sources"`
	Summary  string           `json:"summary"`
	Affected string           `json:"affected"`
	Command  string           `json:"command"`
	Check    string           `json:"check"`
	Generic  bool             `json:"generic"`
	Hints    []string         `json:"hints,omitempty"`
}

type evidenceSource struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Object string `json:"object,omitempty"`
}

func identifyCommand() *cobra.Command {
	var own []string
	var version string
	cmd := &cobra.Command{
		Use: "identify PATH... or -", Args: cobra.MinimumNArgs(1),
		Short:   "Say which known bugs a log, describe output or a dump of a cluster looks like",
		Example: "  kubectl describe pod web | relapse identify - -k 1.34.1\n  relapse identify must-gather.tar.gz",
	}
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringSliceVar(&own, "scenarios", nil, "compare with the scenarios in these `folders`, instead of the catalogue")
	cmd.Flags().StringVarP(&version, "kubernetes", "k", "", "the cluster's `release`, in place of any that the input names")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		search, err := newSearch(own, version)
		if err != nil {
			return err
		}
		matches, err := searchPaths(search, paths, cmd.InOrStdin())
		if err != nil {
			return err
		}
		found := identification{Matches: []identified{}, Warnings: search.Warnings()}
		for _, m := range matches {
			found.Matches = append(found.Matches, describeMatch(m, len(own) > 0))
		}
		for _, warning := range found.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", report.Printable(warning))
		}
		if *format == "json" {
			return report.WriteJSON(cmd.OutOrStdout(), found)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), report.Printable(wordMatches(found.Matches)))
		return err
	}
	return cmd
}

func newSearch(own []string, version string) (*identify.Search, error) {
	scenarios, err := catalogue.Select(own, nil)
	if err != nil {
		return nil, err
	}
	search, err := identify.NewSearch(scenarios)
	if err != nil || version == "" {
		return search, err
	}
	parsed, err := release.ParseVersion(version)
	if err != nil {
		return nil, fmt.Errorf("-k: %w", err)
	}
	search.Release = &parsed
	return search, nil
}

func searchPaths(search *identify.Search, paths []string, stdin io.Reader) ([]identify.Match, error) {
	for _, path := range paths {
		var err error
		if path == "-" {
			err = search.Read("stdin", stdin)
		} else {
			err = search.ReadPath(path)
		}
		if err != nil {
			return nil, err
		}
	}
	matches, err := search.Matches()
	if errors.Is(err, identify.ErrEmpty) {
		err = fmt.Errorf("%s: %w; check the command that wrote it", strings.Join(paths, ", "), err)
	}
	return matches, err
}

func describeMatch(m identify.Match, own bool) identified {
	s, word := m.Scenario, m.Scenario.Name
	if own {
		word = shellescape.Quote(s.Source)
	}
	found := identified{
		Scenario: s.Name, Confidence: m.Confidence.String(), Why: m.Why, Summary: s.Summary, Affected: catalogue.Affected(s),
		Command: "relapse run " + word, Check: cmp.Or(m.Check, "relapse run "+word+" -k VERSION"), Generic: m.Generic, Hints: m.Hints,
	}
	for _, e := range m.Evidence {
		found.Evidence = append(found.Evidence, redact.New().Text(e.Text))
		found.Sources = append(found.Sources, evidenceSource{e.File, e.Line, e.Object.String()})
	}
	return found
}

// wordMatches words only a likely match as an answer.
func wordMatches(found []identified) string {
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
	case slices.ContainsFunc(found, func(m identified) bool { return m.Confidence == identify.Possible.String() }):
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

func wordMatch(out io.Writer, m identified) {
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
