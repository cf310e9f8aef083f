package behaviour

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// object is a manifest, or an object's state.
type object struct {
	unstructured.Unstructured
	// ambiguous is set if it stands for several.
	ambiguous bool
}

// ownNamespace stands in values for a namespace that was made up for the run.
const ownNamespace = "((namespace))"

func (r *reader) parse(state timeline.Object) *object {
	parsed, text := &object{}, []byte(state.State)
	if strings.HasPrefix(r.own, "run-") {
		text = bytes.ReplaceAll(text, []byte(r.own), []byte(ownNamespace))
	}
	_ = parsed.UnmarshalJSON(text) // it was an object when it was recorded
	return parsed
}

func (o *object) ref() scenario.Ref {
	return scenario.Ref{Kind: strings.ToLower(o.GetKind()), Group: scenario.GroupOf(o.GetAPIVersion())}
}

// calledBy is how an observation names it, if it goes by that name or pattern.
func (o *object) calledBy(n name) string { return o.ref().KindName() + "/" + n.own() }

func (o *object) isHook() bool { return o != nil && o.GetAnnotations()["helm.sh/hook"] != "" }

// namePattern stands for a name that the API server has made up. It is empty for any other.
func (o *object) namePattern() string {
	owner := metav1.GetControllerOf(o)
	if o.GetGenerateName() == "" || owner != nil && owner.Kind == "StatefulSet" {
		return ""
	}
	return o.GetGenerateName() + "*"
}

func (o *object) conditions() map[string]readiness.Condition {
	return readiness.Conditions(&o.Unstructured)
}

// jobEnd is the condition with which a Job has ended, if it has.
func (o *object) jobEnd() readiness.Condition {
	for _, end := range []string{"Complete", "Failed"} {
		if condition := o.conditions()[end]; condition.Status == "True" {
			return condition
		}
	}
	return readiness.Condition{}
}

// ofApplication says whether a field manager is a program of the application's.
func ofApplication(entry metav1.ManagedFieldsEntry) bool {
	own := strings.Fields("helm kubeadm kube-apiserver kube-controller-manager kube-scheduler kubelet")
	return entry.Manager != scenario.FieldManager && !slices.Contains(own, entry.Manager)
}

// madeByKubernetes is true of a namespace's service account, a CronJob's Jobs and the like, which no manifest has.
func (o *object) madeByKubernetes() bool {
	return o.ref().BuiltIn() && !slices.ContainsFunc(o.GetManagedFields(), ofApplication)
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// member extends a path as CEL would write it.
func member(path, key string) string {
	if !identifier.MatchString(key) {
		return fmt.Sprintf("%s[%q]", path, key)
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

// fields has each value by its path, but for those that say which object it is and how it fares.
func (o *object) fields() map[string]string {
	all := map[string]string{}
	if o == nil {
		return all
	}
	for key, value := range o.Object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, key) {
			flatten(member("", key), value, all)
		}
	}
	return all
}

// part adds the values under a path.
func (o *object) part(into map[string]string, path ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	flatten(strings.Join(path, "."), value, into)
}

func flatten(path string, value any, into map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			flatten(member(path, key), item, into)
		}
		if len(value) == 0 {
			into[path] = "{}" // an empty selector picks all, and none picks nothing
		}
	case []any:
		for i, item := range value {
			flatten(fmt.Sprintf("%s[%d]", path, i), item, into)
		}
	case string:
		if into[path] = value; value == "" {
			into[path] = `""`
		}
	default:
		into[path] = fmt.Sprint(value)
	}
}

func inside(path, parent string) bool {
	return strings.HasPrefix(path, parent+".") || strings.HasPrefix(path, parent+"[")
}

var index = regexp.MustCompile(`\[\d+\]`)

// anyItem takes the indices out of a path.
func anyItem(path string) string { return index.ReplaceAllString(path, "") }

// writtenByApplication says whether a program of the application's has set the field, by its managedFields.
func (o *object) writtenByApplication(path string) bool {
	return slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		var owned fieldSet
		return ofApplication(entry) && entry.FieldsV1 != nil &&
			json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil &&
			owned.covers("", anyItem(path))
	})
}

// fieldSet is the tree of a managedFields entry. A key is f:FIELD, an item of a list, or a dot.
type fieldSet map[string]fieldSet

func (s fieldSet) covers(at, path string) bool {
	if len(s) == 0 {
		return at != "" && (path == at || inside(path, at))
	}
	for key, inner := range s {
		if field, isField := strings.CutPrefix(key, "f:"); isField && inner.covers(member(at, field), path) {
			return true
		} else if !isField && key != "." && inner.covers(at, path) {
			return true
		}
	}
	return false
}
