package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func listCommand() *cobra.Command {
	var root string
	var tags []string
	var from, to string
	cmd := &cobra.Command{
		Use: "list [NAME or DIR]...", Short: "Show the catalogue, and the releases that have each bug",
		ValidArgsFunction: completeScenario,
	}
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringSliceVar(&tags, "tag", nil, "only scenarios with all of these `tags`; a fidelity counts as one")
	cmd.Flags().StringVar(&from, "from", "",
		"with --to: show the bugs that an upgrade from this `release` fixes and brings")
	cmd.Flags().StringVar(&to, "to", "", "the `release` that the upgrade goes to")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		warnLeftOut(cmd.Context(), names)
		scenarios, err := catalogue.Select(names, tags, load.Options{Root: root})
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("from") || cmd.Flags().Changed("to") {
			return listUpgrade(cmd.OutOrStdout(), scenarios, from, to, *format)
		}
		listed := catalogue.List(scenarios)
		if *format == "json" {
			return report.WriteJSON(cmd.OutOrStdout(), map[string][]catalogue.Listed{"scenarios": listed})
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tFIDELITY\tAFFECTED\tTAGS\tSUMMARY")
		for _, s := range listed {
			row := []string{s.Name, cmp.Or(s.Fidelity, "-"), cmp.Or(s.Affected, "-"), strings.Join(s.Tags, ","),
				s.Summary}
			fmt.Fprintln(table, printable.Text(strings.Join(row, "\t")))
		}
		return table.Flush()
	}
	addRootFlag(cmd, &root)
	return cmd
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of scenario.yaml, for an editor", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := scenario.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return failure.AsInfrastructure(err)
		},
	}
}
