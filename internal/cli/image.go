package cli

import (
	"errors"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/cache"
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
	choiceFlag(cmd, &runtime, "runtime", "", "the node's runtime", scenario.Containerd, scenario.CRIO)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if word == "" {
			return errors.New("image needs a release, like -k 1.34.3")
		} else if err := checkReleaseWords(word); err != nil {
			return err
		}
		runner, err := run.Open(ctx, run.Options{})
		if err != nil {
			return broken(err)
		}
		rel, err := runner.Release(ctx, word)
		if err != nil {
			return resolveError(err)
		}
		shape, err := runner.Shape(ctx, run.Job{Scenario: &scenario.Scenario{}, Release: rel, Runtime: runtime})
		if err != nil {
			return broken(err)
		}
		config, err := yaml.Marshal(shape.PlainKindConfig())
		built := builtImage{shape.Nodes[0].Image.Reference, string(config), runner.Engine.Cache.Path("kind-configs", shape.Key()+".yaml"), runner.Engine.Host}
		if err = errors.Join(err, cache.WriteFile(built.KindConfigPath, config)); err != nil {
			return broken(err)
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
