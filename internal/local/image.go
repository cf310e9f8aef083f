package local

import (
	"cmp"
	"context"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/export"
	"github.com/relapse-project/relapse/internal/release"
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

// PlainCluster builds the node images of a job, and says how plain kind starts its cluster.
func (r *Runner) PlainCluster(ctx context.Context, job run.Job) (export.Cluster, error) {
	spec, err := r.Spec(ctx, job)
	if err != nil {
		return export.Cluster{}, err
	}
	spec.Images, spec.Found, spec.Sidecars = nil, nil, nil // they are no part of a node
	plan, err := r.Kind.Plan(ctx, spec)
	if err != nil {
		return export.Cluster{}, err
	}
	defer plan.Close()
	var stock []string
	for _, node := range spec.Nodes {
		stock = append(stock, stockImage(*cmp.Or(node.Kubelet, &spec.Release)))
	}
	c := export.Cluster{
		Image: plan.Shape.Nodes[0].Image.Reference, StockImage: stock[0], DockerHost: r.Kind.Engine.Host,
	}
	if c.Config, err = yaml.Marshal(plan.Shape.NamedKindConfig()); err == nil {
		c.StockConfig, err = yaml.Marshal(plan.Shape.StockKindConfig(stock))
	}
	return c, err
}

func stockImage(rel release.Release) string {
	if rel.Ready() {
		return rel.Origin
	}
	return "kindest/node:v" + rel.Version.String()
}
