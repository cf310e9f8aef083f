package scenario

import "strings"

// outreach is a place where a scenario goes beyond its namespace.
type outreach struct {
	line int
	what string
}

// Harm says what could leave the cluster unfit for another run, or nothing.
func (s *Scenario) Harm() string {
	if found := s.reach(false); len(found) > 0 {
		return found[0].what
	}
	return ""
}

// KeepsNamespace says whether a manifest's own namespace is honoured; others become the run's.
func KeepsNamespace(namespace string) bool { return strings.HasPrefix(namespace, "kube-") }

func ownNamespace(namespace string) bool { return namespace == "" || namespace == "((namespace))" }

// reach lists what the scenario changes outside its namespace and, if reading is set, what it reads there.
func (s *Scenario) reach(reading bool) []outreach {
	var found []outreach
	add := func(applies bool, line int, what string) {
		if applies {
			found = append(found, outreach{line, what})
		}
	}
	object := func(line int, ref, namespace string) {
		add(ParseRef(ref).ClusterWide(), line, "the cluster-wide object "+ref)
		add(!ownNamespace(namespace), line, "an object in the namespace "+namespace)
	}
	add(len(s.Breaks) > 0, s.of("breaks"), "a scenario with breaks")
	add(len(s.Sidecars) > 0, s.of("sidecars"), "a side container")
	for _, step := range s.Steps {
		add(step.Fault != nil, step.Line, "a fault")
		add(step.Exec != nil && strings.HasPrefix(step.Exec.In, "node"), step.Line, "a command on a node")
		if step.Patch != nil {
			object(step.Line, step.Patch.Object, step.Patch.Namespace)
		}
		if step.Delete != nil {
			object(step.Line, step.Delete.Object, step.Delete.Namespace)
		}
		for _, m := range step.Manifests {
			object(step.Line, m.Kind+"/"+m.Name, "")
			add(KeepsNamespace(m.Namespace), step.Line, "an object in the namespace "+m.Namespace)
			add(!ParseRef(m.Kind).builtIn(), step.Line, "the custom resource "+m.Kind)
		}
	}
	if !reading {
		return found
	}
	for _, o := range s.Observations() {
		add(o.Journal != nil, o.Line, "a journal line")
		switch {
		case o.Event != nil:
			object(o.Line, o.Event.Object, o.Event.Namespace)
		case o.Pod != nil:
			object(o.Line, "pod", o.Pod.Namespace)
		case o.Object != nil:
			object(o.Line, o.Object.Ref, o.Object.Namespace)
		case o.Log != nil:
			object(o.Line, "pod", o.Log.Namespace)
		}
	}
	return found
}
