// Package draft writes a first scenario from a report's manifests, and from how two releases treat them.
package draft

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// serverSet lists, by kind, the paths that a cluster fills in and that another would refuse or be misled by.
var serverSet = map[string][][]string{
	"": {
		{"status"}, {"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "creationTimestamp"}, {"metadata", "generation"},
		{"metadata", "selfLink"}, {"metadata", "managedFields"}, {"metadata", "ownerReferences"}, {"metadata", "finalizers"},
		{"metadata", "deletionTimestamp"}, {"metadata", "deletionGracePeriodSeconds"},
		{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}, {"metadata", "annotations", "deployment.kubernetes.io/revision"},
	},
	"Pod":              {{"spec", "nodeName"}, {"spec", "priority"}, {"spec", "preemptionPolicy"}},
	"ServiceAccount":   {{"secrets"}},
	"PersistentVolume": {{"spec", "claimRef"}},
	"PersistentVolumeClaim": {
		{"metadata", "annotations", "pv.kubernetes.io/bind-completed"}, {"metadata", "annotations", "volume.kubernetes.io/selected-node"},
	},
	"Job": {
		{"spec", "selector"}, {"spec", "template", "metadata", "labels", "controller-uid"},
		{"spec", "template", "metadata", "labels", "batch.kubernetes.io/controller-uid"},
	},
}

// Manifests is a report's manifests, made fit for a fresh cluster.
type Manifests struct {
	YAML []byte
	// Images lists those that must come from the host's engine.
	Images []string
}

// Clean reads manifests as people have them. images maps an image's name, with or without its tag, or * for all, to another.
func Clean(paths []string, images map[string]string) (Manifests, error) {
	var m Manifests
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, path := range paths {
		objects, err := scenario.ReadObjects(path)
		if err != nil {
			return m, err
		}
		for _, object := range objects {
			if kind := at(object, "kind").Value; kind == "Namespace" || kind == "Event" {
				continue // a run has a namespace of its own, and events are what it is there to see
			}
			clean(object)
			m.mapImages(object, images)
			if err := encoder.Encode(object); err != nil {
				return m, err
			}
		}
	}
	if out.Len() == 0 {
		return m, errors.New("the files hold nothing to apply")
	}
	err := encoder.Close()
	m.YAML = out.Bytes()
	return m, err
}

// at returns the value at a path, or an empty node.
func at(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		node = scenario.Child(node, key)
	}
	return node
}

func remove(node *yaml.Node, path ...string) {
	parent := at(node, path[:len(path)-1]...)
	for i := 0; parent.Kind == yaml.MappingNode && i < len(parent.Content); i += 2 {
		if parent.Content[i].Value == path[len(path)-1] {
			parent.Content = slices.Delete(parent.Content, i, i+2)
		}
	}
}

func clean(object *yaml.Node) {
	kind, exported := at(object, "kind").Value, at(object, "metadata", "uid").Value+at(object, "metadata", "resourceVersion").Value != ""
	for _, path := range serverSet[""] {
		if exported || path[len(path)-1] != "finalizers" {
			remove(object, path...)
		}
	}
	if namespace := at(object, "metadata", "namespace").Value; !scenario.KeepsNamespace(namespace) {
		remove(object, "metadata", "namespace")
	}
	for _, subject := range at(object, "subjects").Content {
		if namespace := at(subject, "namespace"); namespace.Value != "" && !scenario.KeepsNamespace(namespace.Value) {
			namespace.Value = "((namespace))"
		}
	}
	if name := at(object, "spec", "nodeName"); kind == "Pod" && name.Value != "" {
		name.Value = "((node))"
	}
	if kind == "Service" && at(object, "spec", "clusterIP").Value != "None" {
		remove(object, "spec", "clusterIP")
		remove(object, "spec", "clusterIPs")
	}
	if exported {
		for _, path := range serverSet[kind] {
			remove(object, path...)
		}
	}
	dropTokenVolumes(object)
	plainStyle(object)
}

// plainStyle writes JSON as YAML, and keeps the quotes that a value needs.
func plainStyle(node *yaml.Node) {
	if node.Kind != yaml.ScalarNode {
		node.Style = 0
	}
	for i, item := range node.Content {
		if plainStyle(item); node.Kind == yaml.MappingNode && i%2 == 0 && len(item.Value) > 3 {
			item.Style = 0
		}
	}
}
