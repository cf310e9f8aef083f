package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/run"
)

func loadCommand() *cobra.Command {
	return &cobra.Command{
		Use: "load IMAGE...", Short: "Load a rebuilt image into the clusters that --keep has left",
		Args:    cobra.MinimumNArgs(1),
		Example: "  relapse load my-operator:dev",
		RunE: func(cmd *cobra.Command, images []string) error {
			runner, err := local.Open(cmd.Context(), run.Options{})
			if err != nil {
				return err
			}
			defer runner.Close()
			clusters, err := runner.Kind.Load(cmd.Context(), images)
			if err != nil {
				return failure.AsInfrastructure(err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "loaded %s into %s; pods that start from now on use it\n",
				strings.Join(images, ", "), strings.Join(clusters, ", "))
			return nil
		},
	}
}
