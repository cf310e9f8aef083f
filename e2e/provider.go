package e2e

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/support"
	kindprovider "sigs.k8s.io/e2e-framework/third_party/kind"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// NewProvider returns an e2e-framework cluster provider, for envfuncs.CreateCluster, in place of its kind provider.
// The cluster has one node, DNS, Services and a default StorageClass. It starts from a snapshot, and leaves your
// kubeconfig alone. It has no network: an image that a pod cannot find is taken from the host's engine,
// which may pull it.
//
// WithVersion takes what -k does. The default is $RELAPSE_KUBERNETES, or else the newest release.
func NewProvider() support.E2EClusterProvider { return &provider{} }

type provider struct {
	version string
	cluster backend.Cluster
	// stopSupply returns once no more images are being fetched.
	stopSupply func()
}

var _ support.E2EClusterProviderWithImageLoader = (*provider)(nil)

var errNoCluster = errors.New("no cluster was created")

func (p *provider) SetDefaults() support.E2EClusterProvider { return p }

// WithName and WithPath have nothing to set: relapse names its clusters, and calls no kind binary.
func (p *provider) WithName(string) support.E2EClusterProvider { return p }
func (p *provider) WithPath(string) support.E2EClusterProvider { return p }

// WithVersion passes over a version of kind itself, which is what the kind provider takes.
func (p *provider) WithVersion(version string) support.E2EClusterProvider {
	if !strings.HasPrefix(version, "v0.") {
		p.version = version
	}
	return p
}

// WithOpts also takes the kind provider's WithImage, which acts only on that provider's own type.
func (p *provider) WithOpts(options ...support.ClusterOpts) support.E2EClusterProvider {
	theirs := &kindprovider.Cluster{}
	for _, option := range options {
		option(p)
		option(theirs)
	}
	p.version = cmp.Or(releaseOf(reflect.ValueOf(theirs).Elem().FieldByName("image").String()), p.version)
	return p
}

// Create takes --config and --image from the arguments for `kind create cluster`.
func (p *provider) Create(ctx context.Context, args ...string) (string, error) {
	flags := pflag.NewFlagSet("kind create cluster", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	config, image := flags.String("config", "", ""), flags.String("image", "", "")
	if err := flags.Parse(args); err != nil {
		return "", err
	}
	p.version = cmp.Or(releaseOf(*image), p.version)
	return p.CreateWithConfig(ctx, *config)
}

// CreateWithConfig takes a kind configuration, or a scenario whose cluster it starts.
func (p *provider) CreateWithConfig(ctx context.Context, path string) (string, error) {
	if p.cluster != nil { // as the kind provider does with a cluster that is there
		return p.GetKubeconfig(), nil
	}
	s, release, err := clusterOf(path)
	if err != nil {
		return "", err
	}
	if err := p.create(ctx, s, cmp.Or(p.version, release, os.Getenv("RELAPSE_KUBERNETES"))); err != nil {
		return "", err
	}
	p.stopSupply = supplyImages(ctx, p.cluster)
	return p.GetKubeconfig(), nil
}

func (p *provider) create(ctx context.Context, s *scenario.Scenario, release string) error {
	runner, err := local.Open(ctx, run.Options{})
	if err != nil {
		return err
	}
	defer runner.Close()
	rel, err := runner.Release(ctx, release)
	if err != nil {
		return err
	}
	plan, err := runner.Prepare(ctx, run.Job{Scenario: s, Release: rel})
	if err != nil {
		return err
	}
	defer plan.Close()
	err = withoutSecrets(filepath.Join(runner.Dir, result.LogsDir), func(scratch string) (err error) {
		p.cluster, err = plan.Create(ctx, scratch)
		return err
	})
	if err == nil {
		err = p.cluster.CreateNamespace(ctx, metav1.NamespaceDefault) // it waits until pods can be made there
	}
	if err != nil && p.cluster != nil {
		err = errors.Join(err, p.cluster.Delete(ctx))
		p.cluster = nil
	}
	return err
}

// LoadImage gives the nodes an image of the host's engine, as `kind load docker-image` does.
func (p *provider) LoadImage(ctx context.Context, image string, _ ...string) error {
	nodes, ok := p.cluster.(backend.Importer)
	if !ok {
		return errNoCluster
	}
	return nodes.ImportImage(ctx, image)
}

// LoadImageArchive gives the nodes the images in a file, as `kind load image-archive` does.
func (p *provider) LoadImageArchive(ctx context.Context, path string, _ ...string) error {
	nodes, ok := p.cluster.(backend.Importer)
	if !ok {
		return errNoCluster
	}
	return nodes.ImportArchive(ctx, path)
}

func (p *provider) GetKubeconfig() string {
	if p.cluster == nil {
		return ""
	}
	return p.cluster.Info().Kubeconfig
}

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
	if p.cluster == nil {
		return errNoCluster
	}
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
		return errNoCluster
	}
	p.stopSupply()
	cluster := p.cluster
	p.cluster = nil
	return cluster.Delete(ctx)
}
