// Package kind has the names of e2e-framework's package kind, for clusters that relapse starts.
// A suite changes only its import:
//
//   - "sigs.k8s.io/e2e-framework/support/kind"
//   - "github.com/relapse-project/relapse/e2e/kind"
//
// [e2e.NewProvider] says what the cluster is like.
package kind

import (
	"sigs.k8s.io/e2e-framework/support"
	kindprovider "sigs.k8s.io/e2e-framework/third_party/kind"

	"github.com/relapse-project/relapse/e2e"
)

// Cluster is the type of the provider, which a suite may take from its context.
type Cluster struct {
	support.E2EClusterProviderWithImageLoader
}

// NewProvider returns a provider for envfuncs.CreateCluster.
func NewProvider() support.E2EClusterProvider { return NewCluster("") }

// NewCluster returns a cluster that has not been created yet. relapse gives it a name of its own.
func NewCluster(string) *Cluster { return new(Cluster).SetDefaults().(*Cluster) }

// WithImage picks the release: that of an image such as kindest/node:v1.34.3, or any other ready node image.
func WithImage(image string) support.ClusterOpts { return kindprovider.WithImage(image) }

// WithPath has no effect, since no kind binary is called.
func WithPath(path string) support.ClusterOpts { return kindprovider.WithPath(path) }

// SetDefaults makes the zero value ready for use.
func (c *Cluster) SetDefaults() support.E2EClusterProvider {
	if c.E2EClusterProviderWithImageLoader == nil {
		c.E2EClusterProviderWithImageLoader = e2e.NewProvider().(support.E2EClusterProviderWithImageLoader)
	}
	return c
}

// WithName has no effect.
func (c *Cluster) WithName(string) support.E2EClusterProvider { return c.SetDefaults() }

// WithPath has no effect.
func (c *Cluster) WithPath(string) support.E2EClusterProvider { return c.SetDefaults() }

// WithVersion takes a release of Kubernetes, and passes over a version of kind.
func (c *Cluster) WithVersion(version string) support.E2EClusterProvider {
	c.SetDefaults()
	c.E2EClusterProviderWithImageLoader.WithVersion(version)
	return c
}

// WithOpts takes WithImage and WithPath.
func (c *Cluster) WithOpts(options ...support.ClusterOpts) support.E2EClusterProvider {
	c.SetDefaults()
	c.E2EClusterProviderWithImageLoader.WithOpts(options...)
	return c
}
