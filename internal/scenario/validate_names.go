package scenario

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A mistyped name never matches, and so would satisfy an absence. These checks refuse what cannot be there.

// inertKinds make no pod, nor give anything the right to.
var inertKinds = strings.Fields("ConfigMap Secret Service PersistentVolume PersistentVolumeClaim PodDisruptionBudget")

// writtenPods returns the pods of all cases by name. complete is false if something else could make one.
func writtenPods(variants []*Scenario) (pods map[string]Manifest, complete bool) {
	pods, complete = map[string]Manifest{}, true
	for _, s := range variants {
		for _, m := range s.Manifests() {
			if m.Kind == "Pod" && m.Name != "" && !variable.MatchString(m.Name) {
				pods[m.Name] = m
			} else if !slices.Contains(inertKinds, m.Kind) {
				complete = false
			}
		}
		for _, step := range s.Steps {
			if step.Fault != nil && step.Fault.Write != nil || step.Exec != nil && !strings.HasPrefix(step.Exec.In, "pod/") {
				complete = false
			}
		}
		complete = complete && !slices.ContainsFunc(s.Sidecars, func(side Sidecar) bool { return side.APIAccess })
	}
	return pods, complete
}

// checkPodNames refuses a pod that no case can have.
func checkPodNames(p problems, variants []*Scenario) {
	pods, complete := writtenPods(variants)
	check := func(line int, namespace, name string) {
		_, written := pods[name]
		if complete && len(pods) > 0 && !written && ownNamespace(namespace) && name != "" && !strings.ContainsAny(name, "*?[(") {
			p.addf(line, "no manifest has a pod %q%s", name, Suggest(name, slices.Sorted(maps.Keys(pods))))
		}
	}
	checkRef := func(line int, namespace, text string) {
		if ref := ParseRef(text); ref.IsKind("Pod") {
			check(line, namespace, ref.Name)
		}
	}
	for _, s := range variants {
		for _, step := range s.Steps {
			switch {
			case step.Patch != nil:
				checkRef(step.Line, step.Patch.Namespace, step.Patch.Object)
			case step.Delete != nil:
				checkRef(step.Line, step.Delete.Namespace, step.Delete.Object)
			case step.Exec != nil && strings.HasPrefix(step.Exec.In, "pod/"):
				checkRef(step.Line, "", step.Exec.In)
				checkContainer(p, step.Line, pods[ParseRef(step.Exec.In).Name], step.Exec.Container)
			}
		}
		for _, o := range s.Observations() {
			switch {
			case o.Pod != nil:
				check(o.Line, o.Pod.Namespace, o.Pod.Name)
			case o.Log != nil:
				check(o.Line, o.Log.Namespace, o.Log.Pod)
				checkContainer(p, o.Line, pods[o.Log.Pod], o.Log.Container)
			case o.Event != nil:
				checkRef(o.Line, o.Event.Namespace, o.Event.Object)
			case o.Object != nil:
				checkRef(o.Line, o.Object.Namespace, o.Object.Ref)
			}
		}
	}
}

func checkContainer(p problems, line int, pod Manifest, name string) {
	if pod.Name == "" || name == "" || variable.MatchString(name) {
		return
	}
	var names []string
	for _, key := range []string{"initContainers", "containers"} {
		for _, container := range Child(Child(pod.Body.node, "spec"), key).Content {
			names = append(names, Child(container, "name").Value)
		}
	}
	if !slices.Contains(names, name) {
		p.addf(line, "pod %s has no container %q%s", pod.Name, name, Suggest(name, names))
	}
}

// checkCasesDiffer refuses a case's variable that nothing reads, and a step that no case takes. Either is a mistyped name.
func (l *loader) checkCasesDiffer(root *yaml.Node, variants []*Scenario) {
	used := map[string]bool{}
	for _, documents := range l.parsed {
		eachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) {
			for _, name := range variablesIn(node.Value) {
				used[name] = true
			}
		})
	}
	values := map[string][]string{}
	for _, s := range variants {
		for name, value := range s.vars {
			values[name] = append(values[name], value)
		}
	}
	for _, step := range Child(root, "steps").Content {
		for pair := range slices.Chunk(Child(step, "when").Content, 2) {
			name, want := pair[0].Value, pair[1].Value
			if used[name] = true; !slices.Contains(values[name], want) && !variable.MatchString(want) {
				slices.Sort(values[name])
				l.addf(pair[1].Line, "no case takes this step, since none has %s: %s%s", name, want, Suggest(want, slices.Compact(slices.Clone(values[name]))))
			}
		}
	}
	for _, s := range variants {
		for _, name := range slices.Sorted(maps.Keys(s.Case.Vars)) {
			if _, declared := s.Vars[name]; !declared && !used[name] {
				l.addf(s.Case.of("vars"), "nothing uses the variable %q%s", name, Suggest(name, slices.Sorted(maps.Keys(used))))
			}
		}
	}
}
