package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Exec runs a command.
type Exec struct {
	In        string   `yaml:"in" doc:"node, node/NAME, sidecar/NAME, pod/NAME, or a workload such as deployment/NAME."`
	Selector  string   `yaml:"selector" doc:"Picks a pod by its labels."`
	Namespace string   `yaml:"namespace" doc:"The pod's."`
	Container string   `yaml:"container" doc:"For a pod with several. Default: the one that kubectl takes."`
	Command   []string `yaml:"command" required:"true"`
}

// Pod is where the command runs, if that is not a node or a side container.
func (e Exec) Pod() (pod Subject, inPod bool) {
	kind, _, _ := strings.Cut(e.In, "/")
	if kind == "node" || kind == "sidecar" {
		return pod, false
	}
	name := e.In
	if ParseRef(name).IsKind("Pod") && !strings.Contains(name, "/") {
		name = ""
	}
	pod = podSubject(name, e.Selector, e.Namespace)
	pod.Container = e.Container
	return pod, true
}

func describeExec(s Step) string {
	place := withSelector(cmp.Or(s.Exec.In, "pod"), s.Exec.Selector)
	return fmt.Sprintf("exec in %s: %.80s", place, oneLine(s.Exec.Command...))
}

func execScope(s Step) scope {
	command := oneLine(s.Exec.Command...)
	services := usesServices.MatchString(command) || makesServices.MatchString(command)
	if pod, inPod := s.Exec.Pod(); inPod {
		return scope{objects: []Subject{pod}, services: services}
	}
	if strings.HasPrefix(s.Exec.In, "node") {
		return scope{beyond: "a command on a node", machine: true, opaque: true, services: services}
	}
	return scope{opaque: true, services: services}
}

// Script is a command's text, with that of each file of a ConfigMap that it names.
func (s *Scenario) Script(command []string) string {
	script := strings.Join(command, " ")
	named := script
	for _, m := range s.Manifests() {
		for pair := range slices.Chunk(Child(m.Body.Node(), "data").Content, 2) {
			if m.Kind == "ConfigMap" && strings.Contains(named, "/"+pair[0].Value) {
				script += "\n" + pair[len(pair)-1].Value
			}
		}
	}
	return script
}
