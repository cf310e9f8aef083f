package local

import (
	"context"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Image is a node image, and how plain kind starts it.
type Image struct {
	Image string `json:"image"`
	// KindConfig is the YAML that the file at KindConfigPath holds.
	KindConfig     string `json:"kindConfig"`
	KindConfigPath string `json:"kindConfigPath"`
	DockerHost     string `json:"dockerHost"`
}

// BuildImage builds the node image of a release.
func BuildImage(ctx context.Context, word, runtime string) (Image, error) {
	runner, err := Open(ctx, run.Options{})
	if err != nil {
		return Image{}, err
	}
	defer runner.Close()
	rel, err := runner.Release(ctx, word)
	if err != nil {
		return Image{}, err
	}
	spec, err := runner.Spec(ctx, run.Job{Scenario: &scenario.Scenario{}, Release: rel, Runtime: runtime})
	if err != nil {
		return Image{}, err
	}
	plan, err := runner.Kind.Plan(ctx, spec)
	if err != nil {
		return Image{}, err
	}
	defer plan.Close()
	config, err := yaml.Marshal(plan.Shape.PlainKindConfig())
	if err != nil {
		return Image{}, err
	}
	e := runner.Kind.Engine
	path := e.Cache.Path("kind-configs", plan.Shape.Key()+".yaml")
	return Image{plan.Shape.Nodes[0].Image.Reference, string(config), path, e.Host}, cache.WriteFile(path, config)
}
