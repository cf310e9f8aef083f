package bugreport

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// configuration is a file of kind's, kubeadm's or a component's, which no API server takes.
var configuration = regexp.MustCompile(`(?m)^"?apiVersion"?: *"?(?:kind\.(?:x-k8s|sigs\.k8s)|(?:kubeadm|audit)\.k8s|` +
	`(?:kubelet|kubeproxy|kubescheduler|apiserver|kustomize)\.config\.k8s)\.io/`)

// portableFields are those of a kubelet that name no file, address or amount of the reporter's machine.
var portableFields = strings.Fields(`allowedUnsafeSysctls configMapAndSecretChangeDetectionStrategy
	containerLogMaxFiles containerLogMaxSize cpuCFSQuota cpuCFSQuotaPeriod crashLoopBackOff localStorageCapacityIsolation
	maxParallelImagePulls maxPods podPidsLimit podsPerCore seccompDefault serializeImagePulls singleProcessOOMKill
	topologyManagerPolicy topologyManagerScope`)

// takeKubeletFields moves the portable ones into the cluster.
func (r *reader) takeKubeletFields(fields map[string]yaml.Node) {
	for _, name := range portableFields {
		value, isSet := fields[name]
		if !isSet {
			continue
		}
		if r.Cluster.Kubelet.Node() == nil {
			r.Cluster.Kubelet = scenario.DocumentOf(&yaml.Node{Kind: yaml.MappingNode})
		}
		scenario.SetChild(r.Cluster.Kubelet.Node(), name, &value)
		delete(fields, name)
	}
}

// takeConfigurations removes the blocks that configure a cluster from those that are applied to it.
func (r *reader) takeConfigurations() {
	r.Files = slices.DeleteFunc(r.Files, func(file *File) bool {
		if file.used || !configuration.MatchString(file.Text) {
			return false
		}
		r.readConfiguration(file)
		return true
	})
}

func (r *reader) readConfiguration(file *File) {
	var config struct {
		Kind          string                 `yaml:"kind"`
		Nodes         []map[string]yaml.Node `yaml:"nodes"`
		RuntimeConfig map[string]string      `yaml:"runtimeConfig"`
		Others        map[string]yaml.Node   `yaml:",inline"`
	}
	if err := yaml.Unmarshal([]byte(file.Text), &config); err != nil {
		r.leaveOut(file.Line, "a configuration that cannot be read: %v", err)
		return
	}
	if config.Kind == "Kustomization" {
		r.leaveOut(file.Line, "a Kustomization; save its files as they are, and draft from them with -k")
		return
	}
	for _, key := range slices.Sorted(maps.Keys(config.RuntimeConfig)) {
		r.addToFlag("runtime-config", key+"="+config.RuntimeConfig[key])
	}
	if config.Kind == "KubeletConfiguration" && file.elsewhere == nil {
		r.takeKubeletFields(config.Others)
	}
	others := slices.Collect(maps.Keys(config.Others))
	nodes, controlPlanes := []scenario.Node{{Role: "control-plane"}}, 0
	for _, node := range config.Nodes {
		others = slices.AppendSeq(others, maps.Keys(node))
		if node["role"].Value == "worker" {
			nodes = append(nodes, scenario.Node{Role: "worker"})
		} else {
			controlPlanes++
		}
	}
	if len(nodes) > 1 {
		r.Cluster.Nodes = nodes
	}
	if controlPlanes > 1 {
		others = append(others, "more than one control plane")
	}
	taken := []string{"apiVersion", "name", "featureGates", "role"}
	others = slices.DeleteFunc(others, func(key string) bool { return slices.Contains(taken, key) })
	if slices.Sort(others); len(others) > 0 {
		r.leaveOut(file.Line, "of this %s: %s; put what the bug needs under cluster", config.Kind,
			shortened(strings.Join(slices.Compact(others), ", ")))
	}
}
