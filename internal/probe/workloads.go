package probe

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// steady is how long a drafted check asks a workload to stay ready.
const steady = scenario.Duration(10 * time.Second)

var workloadKinds = strings.Fields("Pod Deployment StatefulSet DaemonSet ReplicaSet ReplicationController Job")

func field(m scenario.Manifest, path ...string) *yaml.Node {
	node := m.Body.Node()
	for _, key := range path {
		node = scenario.Child(node, key)
	}
	return node
}

func rollsOut(m scenario.Manifest) bool {
	return m.Kind == "Deployment" || m.Kind == "StatefulSet" || m.Kind == "DaemonSet"
}

func held(m scenario.Manifest) bool {
	stopped := field(m, "spec", "suspend").Value == "true" || field(m, "spec", "paused").Value == "true"
	return stopped && slices.Contains(workloadKinds, m.Kind)
}

// workloads lists those that stay, and are meant to run.
func workloads(s *scenario.Scenario) []scenario.Manifest {
	return slices.DeleteFunc(s.Manifests(), func(m scenario.Manifest) bool {
		isHook := field(m, "metadata", "annotations", "helm.sh/hook").Value != ""
		return !m.Ref().BuiltIn() || !slices.Contains(workloadKinds, m.Kind) || isHook || held(m)
	})
}

func ready(m scenario.Manifest) scenario.Observation {
	name := m.Name
	if name == "" {
		name = field(m, "metadata", "generateName").Value + "*"
	}
	return scenario.Observation{Ready: &scenario.ReadyMatch{Ref: m.Ref().Kind + "/" + name, Namespace: m.Home}}
}

// Check returns a signature that holds if each of a scenario's workloads is rolled out and stays so.
func Check(s *scenario.Scenario) (lines []scenario.Observation) {
	// On a cluster, a chart may give its workloads other names and make more of them.
	byKind := s.Steps[0].Helm != nil && !slices.ContainsFunc(s.Manifests(), held)
	for _, m := range workloads(s) {
		line := ready(m)
		if byKind && m.Kind != "Pod" {
			line.Ready.Ref = m.Ref().Kind
		}
		// Such a Job may be deleted as soon as it has completed.
		if line.Ever = field(m, "spec", "ttlSecondsAfterFinished").Value != ""; !line.Ever {
			line.For = steady
		}
		same := func(other scenario.Observation) bool { return *other.Ready == *line.Ready }
		if at := slices.IndexFunc(lines, same); at < 0 {
			lines = append(lines, line)
		} else if line.Ever {
			lines[at] = line
		}
	}
	return lines
}

// Namespaces lists those that have a scenario's objects. That of the run is empty.
func Namespaces(s *scenario.Scenario) []string {
	namespaces := s.KeptNamespaces()
	for _, m := range s.Manifests() {
		if !m.Ref().ClusterWide() {
			namespaces = append(namespaces, m.Home)
		}
	}
	return union(namespaces)
}

// What a probe waits for the end of. It does not wait for `ready`, since what has failed stays so. A Job's next try
// may be seconds away.
const (
	podStarting = `!(self.status.phase in ["Succeeded", "Failed"]) && (has(self.metadata.deletionTimestamp) || ` +
		`!(has(self.status.conditions) && ` +
		`self.status.conditions.exists(c, c.type == "Ready" && c.status == "True")) || ` +
		`has(self.metadata.ownerReferences) && self.metadata.ownerReferences.exists(o, o.kind == "Job"))`
	jobRunning = `!(has(self.spec.suspend) && self.spec.suspend) && !(has(self.status.conditions) && ` +
		`self.status.conditions.exists(c, c.type in ["Complete", "Failed"] && c.status == "True"))`
	reconciling = `self.status.conditions.exists(c, c.type == "Ready" && c.status != "True")`
)

// busy lists what shows that the application is still starting. It leaves out a namespace in which nothing makes
// pods, since an absence there would have no witness.
func busy(s *scenario.Scenario) (lines []scenario.Observation) {
	add := func(m scenario.Manifest, kind, cel string) {
		match := scenario.ObjectMatch{Ref: kind, Namespace: m.Home, CEL: cel}
		if !slices.ContainsFunc(lines, func(line scenario.Observation) bool { return *line.Object == match }) {
			lines = append(lines, scenario.Observation{Object: &match})
		}
	}
	if install := s.Steps[0]; install.Preview.Failure != "" { // nothing is known of such a chart
		add(scenario.Manifest{Home: install.Helm.Namespace}, "pod", podStarting)
	}
	for _, m := range s.Manifests() {
		switch ref := m.Ref(); {
		case !ref.BuiltIn(): // an operator may make pods for it
			add(m, "pod", podStarting)
			add(m, ref.KindName(), reconciling)
		case m.Kind == "Job":
			add(m, "pod", podStarting)
			add(m, "job", jobRunning)
		case m.Kind == "CronJob", slices.Contains(workloadKinds, m.Kind):
			add(m, "pod", podStarting)
		}
	}
	return lines
}

// settling returns the steps that wait until the application has started, or has failed to.
func settling(s *scenario.Scenario, timeout time.Duration) (steps []scenario.Step) {
	wait := func(line scenario.Observation) {
		steps = append(steps, scenario.Step{Wait: &line, Timeout: scenario.Duration(timeout), AllowFailure: true})
	}
	if lines := busy(s); len(lines) > 0 {
		wait(scenario.Observation{AnyOf: lines, Absent: true, For: scenario.Duration(3 * time.Second)})
	}
	for _, m := range workloads(s) {
		if field(m, "spec", "minReadySeconds").Value != "" { // it is ready later than its pods
			wait(ready(m))
		}
	}
	return steps
}
