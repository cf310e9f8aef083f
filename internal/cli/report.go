package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/report"
)

func reportCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use: "report RESULTS...", Short: "Merge saved results or shards, and render them", Args: cobra.MinimumNArgs(1),
		Long: "Merge the results.json files under the given folders. A bisect, " +
			"a comparison and a hunt each keep their answer.\n" +
			"The exit code is 1 if that of any part is, and otherwise 3 if a part has no answer or a shard is missing.",
		Example: `  relapse report shards/ -o markdown >>"$GITHUB_STEP_SUMMARY"`,
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.Flags().StringVar(&dir, "results", "", "also write every format into this `folder`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		merged, err := report.Load(paths...)
		if err != nil {
			return err
		}
		if dir != "" {
			interrupt.MustFinish(cmd.Context())
			err = merged.Save(dir)
		}
		return finish(merged, errors.Join(err, merged.Write(cmd.OutOrStdout(), *format)))
	}
	return cmd
}
