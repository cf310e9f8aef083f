package cli

import (
	"context"
	"errors"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

type builtImage struct {
	Image string `json:"image"`
	// KindConfig is the YAML that the file at KindConfigPath holds.
	KindConfig     string `json:"kindConfig"`
	KindConfigPath string `json:"kindConfigPath"`
	DockerHost     string `json:"dockerHost"`
}

func imageCommand() *cobra.Command {
	var word, runtime string
	cmd := &cobra.Command{Use: "image -k VERSION", Short: "Build a node image, and print how plain kind starts it", Args: cobra.NoArgs}
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringVarP(&word, "kubernetes", "k", "", "the `release`: a version, a minor or a folder of binaries")
	choiceFlag(cmd, &runtime, "runtime", "", "the node's runtime", run.Runtimes...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if word == "" {
			return errors.New("image needs a release, like -k 1.34.3")
		} else if err := run.CheckReleases(word); err != nil {
			return err
		}
		built, err := buildImage(ctx, word, runtime)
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

func buildImage(ctx context.Context, word, runtime string) (builtImage, error) {
	runner, err := local.Open(ctx, run.Options{})
	if err != nil {
		return builtImage{}, err
	}
	defer runner.Close()
	rel, err := runner.Release(ctx, word)
	if err != nil {
		return builtImage{}, err
	}
	spec, err := runner.Spec(ctx, run.Job{Scenario: &scenario.Scenario{}, Release: rel, Runtime: runtime})
	if err != nil {
		return builtImage{}, err
	}
	plan, err := runner.Kind.Plan(ctx, spec)
	if err != nil {
		return builtImage{}, err
	}
	defer plan.Close()
	config, err := yaml.Marshal(plan.Shape.PlainKindConfig())
	if err != nil {
		return builtImage{}, err
	}
	e := runner.Kind.Engine
	path := e.Cache.Path("kind-configs", plan.Shape.Key()+".yaml")
	return builtImage{plan.Shape.Nodes[0].Image.Reference, string(config), path, e.Host}, cache.WriteFile(path, config)
}
