package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	kindprovider "sigs.k8s.io/e2e-framework/support/kind"
)

func TestTheKindProvidersOptionsPickTheRelease(t *testing.T) {
	for image, want := range map[string]string{
		"kindest/node:v1.33.4": "1.33.4", "kindest/node:v1.33.4@sha256:00": "1.33.4", "my-node": "my-node:latest", "": "1.32",
	} {
		p := NewProvider().WithVersion("1.32").WithVersion("v0.26.0")
		p.WithOpts(kindprovider.WithPath("bin/kind"), kindprovider.WithImage(image))
		assert.Check(t, cmp.Equal(p.(*provider).version, want))
	}
}

func kindConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kind.yaml")
	assert.NilError(t, os.WriteFile(path, []byte("kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"+text), 0o600))
	return path
}

func TestAKindConfigurationGivesTheSameCluster(t *testing.T) {
	s, release, err := clusterOf(kindConfig(t, `featureGates: {Some: true}
runtimeConfig: {api/alpha: "true"}
nodes:
  - {role: control-plane, image: "kindest/node:v1.33.4"}
  - {role: worker, image: "kindest/node:v1.33.4", labels: {pool: a}}`))
	assert.NilError(t, err)
	assert.Equal(t, release, "1.33.4")
	assert.Equal(t, s.Cluster.Nodes[1].Labels["pool"], "a")
	assert.DeepEqual(t, s.Cluster.Flags.APIServer, []string{"--runtime-config=api/alpha=true"})
	assert.Check(t, s.Cluster.FeatureGates["Some"] && s.NeedsServices() && s.NeedsStorage())
}

func TestNoPartOfAKindConfigurationIsDroppedInSilence(t *testing.T) {
	for text, want := range map[string]string{
		"networking: {ipFamily: ipv6}":                          "nothing for networking",
		"nodes: [{extraPortMappings: [{containerPort: 80}]}]":   "nothing for extraPortMappings",
		"kubeadmConfigPatches: [x]":                             "nothing for kubeadmConfigPatches",
		"nodes: [{role: control-plane}, {role: control-plane}]": "one control plane",
		"nodez: []": "nodez",
	} {
		_, _, err := clusterOf(kindConfig(t, text))
		assert.Check(t, cmp.ErrorContains(err, want))
	}
}
