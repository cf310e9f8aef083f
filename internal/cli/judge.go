package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/rejudge"
	"github.com/relapse-project/relapse/internal/report"
)

func judgeCommand() *cobra.Command {
	var word, root string
	cmd := &cobra.Command{
		Use: "judge SAVED-RUN [NAME or DIR]", Short: "Judge a saved run again, with no cluster",
		Args: cobra.RangeArgs(1, 2),
		Long: "Judge a run's folder, or each run in a results folder, against its scenario as it is now, " +
			"or against the one named.",
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.Flags().StringVar(&word, "scenario", "", "the scenario, as the second argument names it")
	addRootFlag(cmd, &root)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 && word != "" {
			return errors.New("name the scenario once: as the second argument, or with --scenario")
		}
		judged, err := rejudge.All(args[0], append(args, word)[1], root)
		if err != nil {
			return err
		}
		results := &report.Report{Version: report.Version, Results: judged}
		return finish(results, results.Write(cmd.OutOrStdout(), *format))
	}
	return cmd
}
