package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/support"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// NewProvider returns an e2e-framework cluster provider, for envfuncs.CreateCluster. Its cluster is sealed,
// starts from a snapshot and leaves your kubeconfig alone. WithVersion takes what -k does. It has one node and
// no Services, unless CreateWithConfig is given a scenario that asks for more.
func NewProvider() support.E2EClusterProvider { return &provider{} }

type provider struct {
	version string
	cluster backend.Cluster
}

func (p *provider) SetDefaults() support.E2EClusterProvider { return p }

// WithName and WithPath have nothing to set: relapse names its clusters, and calls no kind binary.
func (p *provider) WithName(string) support.E2EClusterProvider { return p }
func (p *provider) WithPath(string) support.E2EClusterProvider { return p }

func (p *provider) WithVersion(version string) support.E2EClusterProvider {
	p.version = version
	return p
}

func (p *provider) WithOpts(options ...support.ClusterOpts) support.E2EClusterProvider {
	for _, option := range options {
		option(p)
	}
	return p
}

// Create takes no arguments, since there is no kind command to pass them to.
func (p *provider) Create(ctx context.Context, _ ...string) (string, error) {
	return p.create(ctx, &scenario.Scenario{})
}

// CreateWithConfig takes a scenario, not a kind configuration, and starts the cluster that it would get.
func (p *provider) CreateWithConfig(ctx context.Context, path string) (string, error) {
	s, err := load.Path(path, nil)
	if err != nil {
		return "", err
	}
	s.Cluster.Services = new(s.NeedsServices())
	return p.create(ctx, &scenario.Scenario{Cluster: s.Cluster, Images: s.Images})
}

func (p *provider) create(ctx context.Context, s *scenario.Scenario) (string, error) {
	runner, err := local.Open(ctx, run.Options{})
	if err != nil {
		return "", err
	}
	defer runner.Close()
	rel, err := runner.Release(ctx, p.version)
	if err != nil {
		return "", err
	}
	plan, err := runner.Prepare(ctx, run.Job{Scenario: s, Release: rel})
	if err != nil {
		return "", err
	}
	defer plan.Close()
	err = withoutSecrets(filepath.Join(runner.Dir, result.LogsDir), func(scratch string) (err error) {
		p.cluster, err = plan.Create(ctx, scratch)
		return err
	})
	if err != nil {
		return "", err
	}
	return p.GetKubeconfig(), nil
}

func (p *provider) GetKubeconfig() string { return p.cluster.Info().Kubeconfig }

func (p *provider) GenerateKubeconfig(...string) (string, error) {
	content, err := os.ReadFile(p.GetKubeconfig())
	return string(content), err
}

func (p *provider) GetKubectlContext() string {
	config, err := clientcmd.LoadFromFile(p.GetKubeconfig())
	if err != nil {
		return ""
	}
	return config.CurrentContext
}

func (p *provider) KubernetesRestConfig() *rest.Config {
	return rest.CopyConfig(p.cluster.API().Config)
}

func (p *provider) WaitForControlPlane(ctx context.Context, _ klient.Client) error {
	return p.cluster.Health(ctx, time.Now()).Err()
}

func (p *provider) ExportLogs(ctx context.Context, dir string) error {
	return withoutSecrets(dir, func(scratch string) error {
		p.cluster.ExportLogs(ctx, scratch, time.Time{}, true)
		return nil
	})
}

// withoutSecrets copies into dir the logs that save writes into a private folder.
func withoutSecrets(dir string, save func(scratch string) error) error {
	scratch, err := os.MkdirTemp("", "relapse-logs-")
	if err != nil {
		return err
	}
	return errors.Join(save(scratch), redact.New().CopyLogs(scratch, dir), os.RemoveAll(scratch))
}

func (p *provider) Destroy(ctx context.Context) error {
	if p.cluster == nil {
		return errors.New("no cluster was created")
	}
	return p.cluster.Delete(ctx)
}
