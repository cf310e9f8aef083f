package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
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

// saveReports hides the secrets in what a search has made of its recordings. It writes every format into the results
// folder, and says where.
func saveReports(ctx context.Context, results *report.Report, dir string) error {
	redact.FromContext(ctx).Hide(results)
	err := results.Save(dir)
	if err == nil {
		progress.Sayf(ctx, "reports: %s", filepath.Join(dir, "report.html"))
	}
	return err
}

// publish saves the reports, and prints the answer even if that fails.
func publish(cmd *cobra.Command, results *report.Report, dir, format string) error {
	return errors.Join(saveReports(cmd.Context(), results, dir), results.Write(cmd.OutOrStdout(), format))
}
