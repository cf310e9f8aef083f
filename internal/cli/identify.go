package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/identify"
	"github.com/relapse-project/relapse/internal/report"
)

type identified struct {
	Scenario string   `json:"scenario"`
	Evidence []string `json:"evidence"`
	Summary  string   `json:"summary"`
	Affected string   `json:"affected"`
	Command  string   `json:"command"`
	Generic  bool     `json:"generic"`
	Hints    []string `json:"hints,omitempty"`
}

func identifyCommand() *cobra.Command {
	var own []string
	cmd := &cobra.Command{
		Use: "identify FILE or -", Short: "Say which known bugs a pasted log or describe output looks like", Args: cobra.ExactArgs(1),
		Example: "  kubectl describe pod web | relapse identify -",
	}
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringSliceVar(&own, "scenarios", nil, "compare with the scenarios in these `folders`, instead of the catalogue")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// There is nothing to clean up, so Ctrl-C may end a wait for input as it would anywhere.
		signal.Reset()
		pasted, err := readPasted(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		scenarios, err := catalogue.Select(own, nil)
		if err != nil {
			return err
		}
		matches, err := identify.Rank(pasted, scenarios)
		if err != nil {
			return err
		}
		found := []identified{}
		for _, m := range matches {
			s, word := m.Scenario, m.Scenario.Name
			if len(own) > 0 {
				word = shellescape.Quote(s.Source)
			}
			found = append(found, identified{s.Name, m.Evidence, s.Summary, catalogue.Affected(s), "relapse run " + word, m.Generic, m.Hints})
		}
		if *format == "json" {
			return report.WriteJSON(cmd.OutOrStdout(), map[string][]identified{"matches": found})
		}
		_, err = io.WriteString(cmd.OutOrStdout(), report.Printable(wordMatches(found)))
		return err
	}
	return cmd
}

func readPasted(name string, input io.Reader) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, fmt.Errorf("%w; name a file, or - for standard input", err)
		}
		defer file.Close()
		input = file
	}
	pasted, err := io.ReadAll(io.LimitReader(input, identify.MaxBytes+1))
	if len(pasted) > identify.MaxBytes {
		err = fmt.Errorf("%s is larger than the limit of %d MiB; cut it down to the time of the failure", name, identify.MaxBytes>>20)
	}
	return pasted, err
}

func wordMatches(found []identified) string {
	if len(found) == 0 {
		return "This looks like none of the known bugs.\n"
	}
	var out strings.Builder
	if found[0].Generic {
		out.WriteString("Only a generic message matched, which does not tell the candidates apart.\n\n")
	}
	for i, m := range found {
		fmt.Fprintf(&out, "%d. %s: %s\n", i+1, m.Scenario, m.Summary)
		for _, quote := range m.Evidence {
			fmt.Fprintf(&out, "   > %s\n", quote)
		}
		for _, hint := range m.Hints {
			fmt.Fprintf(&out, "   it is this one if: %s\n", hint)
		}
		fmt.Fprintf(&out, "   affected: %s\n   reproduce: %s\n\n", cmp.Or(m.Affected, "not known"), m.Command)
	}
	return out.String()
}
