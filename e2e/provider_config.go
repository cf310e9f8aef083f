package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

var kindsOwnImage = regexp.MustCompile(`^(?:docker\.io/)?kindest/node:v(\d+\.\d+\.\d+)(?:@.*)?$`)

// releaseOf takes one of kind's own node images for its release, and any other for a ready image.
func releaseOf(image string) string {
	if match := kindsOwnImage.FindStringSubmatch(image); match != nil {
		return match[1]
	} else if image == "" {
		return ""
	}
	return run.ImageRelease(image)
}

// likeKind is a cluster with what kind adds to each.
func likeKind() scenario.Cluster {
	return scenario.Cluster{Services: new(true), Storage: new(true), NetworkPolicies: new(true)}
}

// clusterOf reads a kind configuration or a scenario. The release is empty unless the first names an image.
func clusterOf(path string) (s *scenario.Scenario, release string, err error) {
	if path == "" {
		return &scenario.Scenario{Cluster: likeKind()}, "", nil
	}
	if content, err := os.ReadFile(path); err == nil && bytes.Contains(content, []byte("kind.x-k8s.io/")) {
		cluster, release, err := fromKindConfig(content)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", path, err)
		}
		return &scenario.Scenario{Cluster: cluster}, release, nil
	}
	if s, err = load.Path(path, nil); err != nil {
		return nil, "", err
	}
	s.Cluster.Services, s.Cluster.Storage = new(s.NeedsServices()), new(s.NeedsStorage())
	return &scenario.Scenario{Cluster: s.Cluster, Images: s.Images}, "", nil
}

func fromKindConfig(content []byte) (cluster scenario.Cluster, release string, err error) {
	var config v1alpha4.Cluster
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil {
		return cluster, "", err
	}
	cluster = likeKind()
	cluster.FeatureGates = config.FeatureGates
	var served []string
	for _, api := range slices.Sorted(maps.Keys(config.RuntimeConfig)) {
		served = append(served, api+"="+config.RuntimeConfig[api])
	}
	if len(served) > 0 {
		cluster.Flags.APIServer = []string{"--runtime-config=" + strings.Join(served, ",")}
	}
	left := otherKeys(config, "kind", "apiVersion", "name", "nodes", "featureGates", "runtimeConfig")
	for i, node := range config.Nodes {
		role := cmp.Or(node.Role, v1alpha4.ControlPlaneRole)
		if (role == v1alpha4.ControlPlaneRole) != (i == 0) || node.Image != config.Nodes[0].Image {
			return cluster, "", fmt.Errorf("node %d: relapse has one control plane, then workers, and one image", i+1)
		}
		cluster.Nodes = append(cluster.Nodes, scenario.Node{Role: string(role), Labels: node.Labels})
		release, left = releaseOf(node.Image), append(left, otherKeys(node, "role", "image", "labels")...)
	}
	if len(left) > 0 {
		return cluster, "", fmt.Errorf("relapse has nothing for %s; leave that out, or name a scenario in place "+
			"of this file, whose `cluster` takes flags and kubelet settings", strings.Join(left, ", "))
	}
	return cluster, release, nil
}

// otherKeys lists those that are set in a part of kind's configuration, besides the known ones.
func otherKeys(part any, known ...string) (keys []string) {
	var mapping yaml.Node
	_ = mapping.Encode(part) // it has been decoded
	for pair := range slices.Chunk(mapping.Content, 2) {
		if !slices.Contains(known, pair[0].Value) {
			keys = append(keys, pair[0].Value)
		}
	}
	return keys
}
