package judge

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
)

// addOmittedZero puts in a number, a switch or a list that an expression has missed, wherever Kubernetes leaves it out
// while it is 0, false or empty. A list or a map must be of the metadata, or one whose size is asked or that is
// searched. It says whether it did.
func addOmittedZero(state any, missed error, expression string) (added bool) {
	key := missedKey(missed)
	content, _ := state.(map[string]any)
	if metadata, _ := content["metadata"].(map[string]any); metadata != nil && metadata[key] == nil &&
		(key == "finalizers" || key == "ownerReferences") {
		metadata[key] = []any{}
		return true
	}
	typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: content}).GroupVersionKind())
	if err != nil || strings.HasSuffix(strings.ToLower(key), "generation") { // an old release may have none
		return false
	}
	want := omitted{key, asksForSize(expression, key) || searches(expression, key)}
	// Until the controller has written the status, a missing counter says nothing.
	_, hasStatus := reflect.TypeOf(typed).Elem().FieldByName("Status")
	if status, _ := content["status"].(map[string]any); status["observedGeneration"] == nil &&
		status["startTime"] == nil && (hasStatus || !want.sized) {
		content = map[string]any{"spec": content["spec"]}
	}
	return addZero(content, reflect.TypeOf(typed), want)
}

// sizeOf has the last key of a path whose size is asked.
var sizeOf = regexp.MustCompile(`size\([\w.\[\]]*\b(\w+)\)`)

func asksForSize(expression, key string) bool {
	isOfKey := func(found []string) bool { return found[1] == key }
	return strings.Contains(expression, key+".size()") ||
		slices.ContainsFunc(sizeOf.FindAllStringSubmatch(expression, -1), isOfKey)
}

// searched has the last key of a path in which something is looked for.
var searched = regexp.MustCompile(`(\w+)\.(?:exists|exists_one|filter)\(|\sin\s+[\w.\[\]]*\b(\w+)`)

// searches is false for a status, which may only not have been written yet.
func searches(expression, key string) bool {
	isOfKey := func(found []string) bool { return found[1]+found[2] == key }
	return !strings.Contains(expression, "status") &&
		slices.ContainsFunc(searched.FindAllStringSubmatch(expression, -1), isOfKey)
}

// omitted is a field that an expression has missed. sized is set if an empty list or map will do for it.
type omitted struct {
	key   string
	sized bool
}

func addZero(value any, t reflect.Type, want omitted) (added bool) {
	switch content, isMapping := value.(map[string]any); {
	case t.Kind() == reflect.Pointer:
		return addZero(value, t.Elem(), want)
	case t.Kind() == reflect.Slice:
		items, _ := value.([]any)
		for _, item := range items {
			added = addZero(item, t.Elem(), want) || added
		}
	case t.Kind() == reflect.Struct && isMapping:
		for field := range t.Fields() {
			added = addField(content, field, want) || added
		}
	}
	return added
}

func addField(content map[string]any, field reflect.StructField, want omitted) bool {
	switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
	case name == "":
		return addZero(content, field.Type, want)
	case name != want.key || content[name] != nil:
		return addZero(content[name], field.Type, want)
	case field.Type.Kind() == reflect.Bool:
		content[name] = false
	case field.Type.Kind() == reflect.Int32, field.Type.Kind() == reflect.Int64:
		content[name] = int64(0)
	case field.Type.Kind() == reflect.Slice && want.sized:
		content[name] = []any{}
	case field.Type.Kind() == reflect.Map && want.sized:
		content[name] = map[string]any{}
	default:
		return false
	}
	return true
}

var (
	// asksIfOther has the key of a label or an annotation that an expression expects not to have some value.
	asksIfOther = regexp.MustCompile(`\b(labels|annotations)(?:\.(\w+)|\[["']([^"']+)["']\])\s*!=`)
	// asksIfOff matches a path that an expression expects to be false, empty, short, or other than some value.
	asksIfOff = regexp.MustCompile(`[\w.\[\]"'/-]+\s*(!=|==\s*(false|0\b|""|''))|` +
		`[\w.\[\]"'/-]+(\.size\(\)|\))\s*(==\s*0\b|<|!=)|![\w.\[\]]+|!\([^()]*\)`)
)

// unsetSwitch names a field that is not set, if an expression has failed on it while asking whether it is off.
// Whether "not set" means that depends on the field. With no status at all, nothing has acted on the object.
func unsetSwitch(expression string, failure error) string {
	if failure == nil {
		return ""
	}
	key := missedKey(failure)
	asked := func(path string) bool { return strings.Contains(path, key) }
	if key == "status" || !slices.ContainsFunc(asksIfOff.FindAllString(expression, -1), asked) {
		return ""
	}
	return key
}

// missedKey is the field that an expression did not find, or is empty. CEL has no type for that error.
func missedKey(err error) string {
	_, key, _ := strings.Cut(err.Error(), "no such key: ")
	return key
}

// addRemoved puts in an empty value for a label or an annotation that an object has had, where the expression asks
// whether that is not some value. One that it never had may be mistyped.
func (c *condition) addRemoved(state any) {
	content, _ := state.(map[string]any)
	object := unstructured.Unstructured{Object: content}
	for _, asked := range asksIfOther.FindAllStringSubmatch(c.text, -1) {
		path := []string{"metadata", asked[1], asked[2] + asked[3]}
		id := string(object.GetUID()) + strings.Join(path, " ")
		if _, has, _ := unstructured.NestedFieldNoCopy(content, path...); has {
			c.had[id] = true
		} else if c.had[id] {
			_ = unstructured.SetNestedField(content, "", path...) // the path held a value before
		}
	}
}
