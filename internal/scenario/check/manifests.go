package check

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/relapse-project/relapse/internal/scenario"
)

// apiTypes has the kinds whose fields are checked, by apiVersion.
var apiTypes = sync.OnceValue(func() map[string]map[string]reflect.Type {
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme)
	scheme := runtime.NewScheme()
	_ = builder.AddToScheme(scheme) // they have no conflict with an empty scheme
	return map[string]map[string]reflect.Type{
		"v1":       scheme.KnownTypes(corev1.SchemeGroupVersion),
		"apps/v1":  scheme.KnownTypes(appsv1.SchemeGroupVersion),
		"batch/v1": scheme.KnownTypes(batchv1.SchemeGroupVersion),
	}
})

// apiType finds the kind that a reference names, or returns nil.
func apiType(ref scenario.Ref) (apiVersion string, t reflect.Type) {
	for apiVersion, kinds := range apiTypes() {
		for kind, t := range kinds {
			if ref.IsKind(kind) && ref.BuiltIn() && !custom(ref) {
				return apiVersion, t
			}
		}
	}
	return "", nil
}

func indirect(t reflect.Type) reflect.Type {
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// itemType is nil for anything but a list.
func itemType(t reflect.Type) reflect.Type {
	if t == nil || t.Kind() != reflect.Slice {
		return nil
	}
	return indirect(t.Elem())
}

// jsonFields is empty for a type that takes any key, or none.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = indirect(field.Type)
		}
	}
	return fields
}

// checkManifests does here what API servers do only from 1.25 on. An older one drops a mistyped
// key, and the run would test something else. A step that allows failure may be about such a manifest.
func (v validator) checkManifests() {
	for _, step := range v.AllSteps() {
		for _, m := range step.Manifests {
			if !step.AllowFailure && step.Helm == nil { // a chart is rendered for its release
				v.In(m.File).checkManifest(m)
			}
		}
	}
}

func (p Problems) checkManifest(m scenario.Manifest) {
	version, line := scenario.Child(m.Body.Node(), "apiVersion"), scenario.Child(m.Body.Node(), "kind").Line
	kinds := apiTypes()[version.Value]
	switch home, t := apiType(scenario.ParseRef(m.Kind)); {
	case scenario.HasVariable(version.Value + m.Kind), kinds == nil && strings.Contains(version.Value, "/"):
	case kinds == nil:
		p.Addf(version.Line, "%q is not an apiVersion; write v1, or GROUP/VERSION", version.Value)
	case kinds[m.Kind] != nil:
		p.checkKeys(m.Body.Node(), kinds[m.Kind], m.Kind)
	case t != nil && home != version.Value:
		p.Addf(version.Line, "a %s has apiVersion %s", t.Name(), home)
	default:
		p.Addf(line, "%q is not a kind of %s%s", m.Kind, version.Value, scenario.SuggestKey(m.Kind, kinds))
	}
}

func (p Problems) checkKeys(node *yaml.Node, t reflect.Type, path string) {
	switch {
	case t == nil:
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			p.checkKeys(item, itemType(t), path)
		}
	case node.Kind == yaml.MappingNode:
		fields := jsonFields(t)
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if quoted := key.Style != 0; len(fields) > 0 && fields[key.Value] == nil && !quoted {
				p.Addf(key.Line, "%s has no key %q (quote one that only some releases have)%s",
					path, key.Value, scenario.SuggestKey(key.Value, fields))
			}
			p.checkKeys(pair[1], fields[key.Value], path+"."+key.Value)
		}
	case t.Kind() == reflect.String && slices.Contains([]string{"!!int", "!!float", "!!bool"}, node.ShortTag()):
		p.Addf(node.Line, "%s takes text; write %q, with the quotes", path, node.Value)
	}
}
