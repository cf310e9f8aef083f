package scenario

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// crossing is a place where a scenario goes beyond its namespace.
type crossing struct {
	line int
	what string
}

// Shares says whether the scenario can run beside others on one cluster.
func (s *Scenario) Shares() bool {
	return s.Isolation == "namespace" && s.nodeAccess() == "" && s.own == "" && len(s.Cluster.Addons) == 0
}

// SideEffect names something that could leave the cluster unfit for another run, or is empty.
func (s *Scenario) SideEffect() string {
	if found := s.writesOutside(); len(found) > 0 {
		return found[0].what
	}
	return cmp.Or(s.fixedNamespace(), s.nodeAccess())
}

func (s *Scenario) fixedNamespace() string {
	if s.own == "" {
		return ""
	}
	return "a manifest that needs the namespace " + s.own
}

// Resettable says whether all that the scenario changes or reads is API objects, so that a cluster can be put back as
// it was.
func (s *Scenario) Resettable() bool { return s.LastingEffect() == "" }

// ResettableOnceUndone is Resettable for a run whose faults and proxy are gone, and have touched only pods.
func (s *Scenario) ResettableOnceUndone() bool {
	rest := *s
	rest.Cluster.Record = nil
	rest.Steps = slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool {
		return step.Fault != nil && (step.Fault.API != nil || IsPods(step.Fault.Kill))
	})
	return (!s.TracesAPI() || s.TracesOnlyPods()) && rest.Resettable()
}

// LastingEffect names something that can change more than API objects, or that would show an earlier run, or is empty.
func (s *Scenario) LastingEffect() string {
	for _, step := range s.AllSteps() {
		scope := step.scope()
		if scope.machine {
			return cmp.Or(scope.beyond, "kubectl "+step.Kubectl.Verb())
		}
		// A reset overlooks the status of what the cluster had before, since Kubernetes keeps writing to that.
		writesStatus := step.Patch != nil && step.Patch.Subresource == "status" ||
			step.Acts() && step.Kubectl.Has("--subresource", "--raw")
		if writesStatus && (scope.beyond != "" || slices.ContainsFunc(scope.objects, Subject.preexists)) {
			return "a step that writes a status outside its namespace"
		}
	}
	switch {
	case len(s.Breaks) > 0:
		return "a component under `breaks`"
	case len(s.Sidecars) > 0:
		return "a side container"
	case len(s.Cluster.Addons) > 0:
		return "the add-on " + s.Cluster.Addons[0]
	case s.Cluster.RecordWrites:
		return "recordWrites"
	case len(s.Cluster.Record) > 0:
		return "cluster.record"
	}
	return cmp.Or(s.nodeAccess(), s.readsHistory())
}

// readsHistory names something that reads what a cluster keeps of earlier runs, and that no reset can take back.
func (s *Scenario) readsHistory() string {
	if slices.ContainsFunc(s.Observations(), func(o Observation) bool { return o.Need().Probe.Component != "" }) {
		return "a metric of a component"
	}
	for _, step := range s.AllSteps() {
		k := step.Kubectl
		outside := k.Has("--all-namespaces", "--raw") || !IsOwnNamespace(k.Namespace())
		if k != nil && !step.Acts() && (outside || slices.ContainsFunc(k.words(), namesClusterWideKind)) {
			return "a kubectl command that reads beyond its namespace"
		}
	}
	if s.AboutPulls() && s.Isolation != "namespace" {
		return "a line about pulls, and a node keeps its images"
	}
	return ""
}

// BeyondNamespace names something for which rights to one namespace are not enough, or is empty.
func (s *Scenario) BeyondNamespace() string {
	for _, found := range slices.Concat(s.writesOutside(), s.readsOutside()) {
		if !strings.HasPrefix(found.what, customResource) {
			return found.what
		}
	}
	for _, m := range s.Manifests() {
		if m.Ref().ClusterWide() || m.Home != "" {
			return manifestsScope([]Manifest{m}).beyond
		}
	}
	return cmp.Or(s.fixedNamespace(), s.nodeAccess())
}

const customResource = "the custom resource "

func (s Subject) outside() string {
	switch {
	case s.Ref.ClusterWide():
		return "the cluster-wide object " + strings.TrimSuffix(s.Ref.Kind+"/"+s.Ref.Name, "/")
	case !IsOwnNamespace(s.Namespace):
		return "an object in the namespace " + s.Namespace
	}
	return ""
}

// preexists says whether the subject may be something that every cluster has.
func (s Subject) preexists() bool {
	return s.Ref.ClusterWide() || s.Namespace == "default" || KeepsNamespace(s.Namespace)
}

func manifestsScope(manifests []Manifest) (found scope) {
	for _, m := range slices.Backward(manifests) {
		switch ref := m.Ref(); {
		case ref.ClusterWide():
			found.beyond = "the cluster-wide object " + m.Kind + "/" + m.Name
		case m.Home != "":
			found.beyond = "an object in the namespace " + m.Home
		case !ref.BuiltIn() && ref.Group != "extensions" && ref.Group != "events.k8s.io":
			found.beyond = customResource + m.Kind
		}
	}
	return found
}

func (s *Scenario) writesOutside() []crossing {
	var found []crossing
	if len(s.Breaks) > 0 {
		found = append(found, crossing{s.LineOf("breaks"), "a component under `breaks`"})
	}
	if s.Cluster.RecordWrites {
		found = append(found, crossing{s.Cluster.LineOf("recordWrites"), "recordWrites"})
	}
	if len(s.Cluster.Record) > 0 {
		found = append(found, crossing{s.Cluster.LineOf("record"), "cluster.record"})
	}
	if len(s.Sidecars) > 0 {
		found = append(found, crossing{s.LineOf("sidecars"), "a side container"})
	}
	for _, name := range s.Namespaces {
		found = append(found, crossing{s.LineOf("namespaces"), "the namespace " + name})
	}
	for _, step := range s.AllSteps() {
		scope := step.scope()
		found = append(found, crossing{step.Line, scope.beyond})
		for _, subject := range scope.objects {
			found = append(found, crossing{step.Line, subject.outside()})
		}
	}
	return slices.DeleteFunc(found, func(c crossing) bool { return c.what == "" })
}

func (s *Scenario) readsOutside() []crossing {
	var found []crossing
	for _, o := range s.Observations() {
		if need := o.Need(); need.Source == NodeJournal || need.Source == SidecarJournal {
			found = append(found, crossing{o.Line, "a journal line"})
		} else if need.Probe.Component != "" {
			found = append(found, crossing{o.Line, "a metric of a component"})
		} else if what := need.outside(); what != "" {
			found = append(found, crossing{o.Line, what})
		}
	}
	return found
}

// nodeAccess names a way in which a pod can change its node. A later run would find what it left there.
func (s *Scenario) nodeAccess() (what string) {
	for _, m := range s.Manifests() {
		EachValue(m.Body.node, func(node *yaml.Node) {
			switch {
			case Child(node, "hostPath").Kind == yaml.MappingNode:
				what = "a hostPath volume"
			case Child(node, "privileged").Value == "true", Child(node, "hostPID").Value == "true":
				what = "a privileged or hostPID pod"
			}
		})
	}
	return what
}

// Crossing finds the first place where the scenario writes or reads beyond its namespace. Without one, what is empty.
func (s *Scenario) Crossing() (line int, what string) {
	if found := slices.Concat(s.writesOutside(), s.readsOutside()); len(found) > 0 {
		return found[0].line, found[0].what
	}
	return 0, ""
}
