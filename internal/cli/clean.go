package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
)

func cleanCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "clean [NAME]...", Short: "Remove the clusters that relapse left",
		Long: "Remove the named clusters, or all that were kept or left by a killed command.\n" +
			"Those of a running command, and saved runs, stay.",
		RunE: func(cmd *cobra.Command, names []string) error {
			if all && len(names) > 0 {
				return errors.New("--all removes every cluster; leave it out to remove only the named ones")
			}
			return failure.AsInfrastructure(clean(cmd.Context(), cmd.OutOrStdout(), names, all))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false,
		"also remove relapse's images, snapshots, saved verdicts and private engine")
	return cmd
}

func clean(ctx context.Context, out io.Writer, names []string, all bool) error {
	done, err := local.Clean(ctx, names...)
	if err != nil {
		return err
	}
	noun := "clusters"
	if len(done.Removed) == 1 {
		noun = "cluster"
	}
	removed := fmt.Sprintf("removed %d %s %s", len(done.Removed), noun, strings.Join(done.Removed, " "))
	fmt.Fprintln(out, strings.TrimSpace(removed))
	if len(done.Busy) > 0 {
		fmt.Fprintln(out, "left to a running command:", strings.Join(done.Busy, " "))
	}
	if !all {
		return nil
	}
	dir, err := done.EmptyCache(ctx)
	if err == nil {
		fmt.Fprintln(out, "emptied", dir)
	}
	return err
}
