package cli

import (
	"errors"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
)

func imageCommand() *cobra.Command {
	var word, runtime string
	cmd := &cobra.Command{
		Use: "image -k VERSION", Short: "Build a node image, and print how plain kind starts it", Args: cobra.NoArgs,
	}
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringVarP(&word, "kubernetes", "k", "", "the `release`: a version, a minor or a folder of binaries")
	runtimeFlag(cmd, &runtime, "the node's runtime")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if word == "" {
			return errors.New("image needs a release, like -k 1.34.3")
		} else if err := run.CheckReleases(word); err != nil {
			return err
		}
		built, err := local.BuildImage(ctx, word, runtime)
		if err != nil {
			return failure.AsInfrastructure(err)
		}
		if *format == "json" {
			return report.WriteJSON(cmd.OutOrStdout(), built)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s\nstart it with: DOCKER_HOST=%s kind create cluster --config %s\n",
			built.Image, built.DockerHost, shellescape.Quote(built.KindConfigPath))
		return nil
	}
	return cmd
}
