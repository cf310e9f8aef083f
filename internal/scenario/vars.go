package scenario

import (
	"maps"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"
)

// Vars holds the values of variables. They are written ((name)), which means nothing to YAML,
// to Kubernetes' own $(NAME) or, unlike ${name} and $((name)), to sh.
type Vars map[string]string

var variable = regexp.MustCompile(`\$?\(\([A-Za-z][\w.-]*\)\)`)

func eachVariable(text string, replace func(name, whole string) string) string {
	if !strings.Contains(text, "((") {
		return text
	}
	return variable.ReplaceAllStringFunc(text, func(whole string) string {
		if whole[0] == '$' {
			return whole
		}
		return replace(whole[2:len(whole)-2], whole)
	})
}

func variablesIn(text string) (names []string) {
	eachVariable(text, func(name, _ string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// expandedSize is at least the bytes of expandNode's result, without making it.
func (v Vars) expandedSize(root *yaml.Node) (size int) {
	eachValue(root, func(node *yaml.Node) {
		size += valueBytes + len(node.Value)
		for _, name := range variablesIn(node.Value) {
			size += len(v[name])
		}
	})
	return size
}

// WithWildcards lets a pattern match whatever values its variables have.
func WithWildcards(pattern string) string {
	return eachVariable(pattern, func(string, string) string { return ".*" })
}

// Expand fills in the variables that it knows.
func (v Vars) Expand(text string) string { return v.expand(text, strings.Clone) }

func (v Vars) expand(text string, quote func(string) string) string {
	return eachVariable(text, func(name, whole string) string {
		if value, ok := v[name]; ok {
			return quote(value)
		}
		return whole
	})
}

// expandNode works on values after parsing, so a variable cannot change a file's structure.
// An unquoted one takes the type of its value.
func (v Vars) expandNode(node *yaml.Node) *yaml.Node {
	expanded := *node
	expanded.Content = make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		expanded.Content[i] = v.expandNode(item)
	}
	if expanded.Value = v.Expand(node.Value); expanded.Value != node.Value && node.Style == 0 && expanded.Value != "" {
		expanded.Tag = ""
	}
	return &expanded
}

// Filled returns a copy of part of a scenario with the run's variables filled in. Their values
// come from the cluster, so in a pattern they match literally.
func Filled[T Step | Observation | Sidecar](value T, vars Vars) T {
	vars.fill(reflect.ValueOf(&value).Elem(), strings.Clone)
	return value
}

func (v Vars) fill(value reflect.Value, quote func(string) string) {
	if document, ok := value.Addr().Interface().(*Document); ok {
		if document.node != nil {
			document.node = v.expandNode(document.node)
		}
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(v.expand(value.String(), quote))
	case reflect.Pointer:
		if !value.IsNil() {
			copied := reflect.New(value.Type().Elem())
			copied.Elem().Set(value.Elem())
			value.Set(copied)
			v.fill(copied.Elem(), quote)
		}
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value))
		for _, item := range value.Seq2() {
			v.fill(item, quote)
		}
	case reflect.Map:
		if texts, ok := value.Addr().Interface().(*map[string]string); ok {
			*texts = maps.Clone(*texts)
			for key, text := range *texts {
				(*texts)[key] = v.expand(text, quote)
			}
		}
	case reflect.Struct:
		for f, member := range value.Fields() {
			if f.Tag.Get("pattern") != "" {
				v.fill(member, regexp.QuoteMeta)
			} else if f.IsExported() {
				v.fill(member, quote)
			}
		}
	default:
	}
}

// Document is YAML that is passed on to Kubernetes.
type Document struct{ node *yaml.Node }

// JSON reads the document as kubectl would. An absent one is nil.
func (d Document) JSON() ([]byte, error) {
	if d.node == nil {
		return nil, nil
	}
	text, err := yaml.Marshal(d.node)
	if err != nil {
		return nil, err
	}
	return kyaml.YAMLToJSON(text)
}
