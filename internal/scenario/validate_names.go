package scenario

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A mistyped name or field never matches, and so would satisfy an absence. These checks refuse what cannot be there.

var coreTypes = sync.OnceValue(func() map[string]reflect.Type {
	scheme := runtime.NewScheme()
	_ = corev1.AddToScheme(scheme) // it has no conflict with an empty scheme
	return scheme.KnownTypes(corev1.SchemeGroupVersion)
})

var (
	selfPath  = regexp.MustCompile(`\b(?:self|oldSelf)((?:\.\w+\b|\[\d+\])+)(\()?`)
	pathPiece = regexp.MustCompile(`[A-Za-z_]\w*`)
)

// checkFields follows each path of an expression through the type of a core kind.
func (v validator) checkFields(line int, ref Ref, expression string) {
	for kind, root := range coreTypes() {
		if ref.Group != "" || !ref.IsKind(kind) {
			continue
		}
		for _, match := range selfPath.FindAllStringSubmatch(expression, -1) {
			names := pathPiece.FindAllString(match[1], -1)
			if match[2] != "" && len(names) > 0 {
				names = names[:len(names)-1] // a method
			}
			fields := jsonFields(root)
			for _, name := range names {
				if len(fields) > 0 && fields[name] == nil {
					v.addf(line, "a %s has no field %q there (write [%[2]q] for one that only some releases have)%s",
						kind, name, Suggest(name, slices.Sorted(maps.Keys(fields))))
				}
				fields = jsonFields(fields[name])
			}
		}
	}
}

// jsonFields is empty for a type that takes any key, or none.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

// checkKinds refuses a manifest of a kind that its built-in group does not have.
func (v validator) checkKinds() {
	for _, m := range v.Manifests() {
		builtInGroup := slices.Contains([]string{"v1", "apps/v1", "batch/v1"}, Child(m.Body.node, "apiVersion").Value)
		if builtInGroup && !ParseRef(m.Kind).builtIn() && coreTypes()[m.Kind] == nil && !variable.MatchString(m.Kind) {
			problems{file: m.File, list: v.list}.addf(m.Line, "%q is not a known kind%s", m.Kind, Suggest(m.Kind, slices.Concat(clusterKinds, namespacedKinds)))
		}
	}
}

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
		if complete && len(pods) > 0 && !written && namespace == "" && name != "" && !strings.ContainsAny(name, "*?[(") {
			p.addf(line, "no manifest has a pod %q%s", name, Suggest(name, slices.Sorted(maps.Keys(pods))))
		}
	}
	checkRef := func(line int, namespace, text string) {
		if ref := ParseRef(text); ref.IsKind("Pod") {
			check(line, namespace, ref.Name)
		}
	}
	for _, s := range variants {
		for _, o := range s.Observations() {
			switch {
			case o.Pod != nil:
				check(o.Line, o.Pod.Namespace, o.Pod.Name)
			case o.Log != nil:
				check(o.Line, o.Log.Namespace, o.Log.Pod)
				if pod, ok := pods[o.Log.Pod]; ok && o.Log.Container != "" && !variable.MatchString(o.Log.Container) {
					checkContainer(p, o.Line, pod, o.Log.Container)
				}
			case o.Event != nil:
				checkRef(o.Line, o.Event.Namespace, o.Event.Object)
			case o.Object != nil:
				checkRef(o.Line, o.Object.Namespace, o.Object.Ref)
			}
		}
	}
}

func checkContainer(p problems, line int, pod Manifest, name string) {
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
