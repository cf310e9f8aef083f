package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
)

// validation is what `relapse validate` says.
type validation struct {
	Scenarios []validScenario  `json:"scenarios"`
	Problems  []result.Problem `json:"problems"`
}

type validScenario struct {
	File  string   `json:"file"`
	Steps int      `json:"steps"`
	Cases int      `json:"cases"`
	Notes []string `json:"notes,omitempty"`
}

func validateCommand() *cobra.Command {
	var f loadFlags
	cmd := &cobra.Command{
		Use: "validate DIR...", Short: "Check scenarios, with no cluster", Args: cobra.MinimumNArgs(1),
		ValidArgsFunction: completeScenario,
	}
	f.addLoadFlags(cmd)
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, words []string) (mistakes error) {
		warnLeftOut(cmd.Context(), words)
		options, err := f.loadOptions()
		if err != nil {
			return err
		}
		answer := validation{Scenarios: []validScenario{}, Problems: []result.Problem{}}
		for _, word := range words {
			found, err := catalogue.Find(word, options)
			mistakes = errors.Join(mistakes, err)
			answer.Problems = append(answer.Problems, result.Mistakes(err, word)...)
			for _, s := range found {
				if s != nil {
					valid := validScenario{s.Source, len(s.Steps), len(s.Cases), s.Notes()}
					answer.Scenarios = append(answer.Scenarios, valid)
				}
			}
		}
		if *format == "text" {
			answer.writeText(cmd.OutOrStdout())
			return mistakes
		}
		redact.FromContext(cmd.Context()).Hide(&answer)
		return errors.Join(mistakes, report.WriteJSON(cmd.OutOrStdout(), answer))
	}
	return cmd
}

func (v validation) writeText(out io.Writer) {
	for _, s := range v.Scenarios {
		fmt.Fprintf(out, "%s: ok (steps: %d, cases: %d)\n", s.File, s.Steps, s.Cases)
		for _, note := range s.Notes {
			fmt.Fprintln(out, "  note:", printable.Text(note))
		}
	}
}
