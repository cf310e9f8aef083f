package load

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

type decoder struct{ check.Problems }

// decode fills target from node. Unlike the YAML library's own it says where each mistake is and
// how to fix it, and it takes a string as written, so that an unquoted 1.30 is not 1.3.
func (p decoder) decode(node *yaml.Node, target reflect.Value, key string) {
	if node.Tag == "!!null" && target.Kind() != reflect.Struct {
		return
	}
	if document, ok := target.Addr().Interface().(*scenario.Document); ok {
		if p.expect(node, yaml.MappingNode, key) {
			*document = scenario.DocumentOf(node)
		}
		return
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		p.decode(node, target.Elem(), key)
	case reflect.Struct:
		if key := scenario.ShorthandOf(target.Type()); key != "" && node.Kind == yaml.ScalarNode {
			name := &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: node.Line}
			node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, node}, Line: node.Line}
		}
		if p.expect(node, yaml.MappingNode, key) {
			p.decodeStruct(node, target, key)
		}
	case reflect.Slice:
		if p.expect(node, yaml.SequenceNode, key) && len(node.Content) > 0 {
			target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
			for i, item := range node.Content {
				p.decode(item, target.Index(i), "an item of "+key)
			}
		}
	case reflect.Map:
		if p.expect(node, yaml.MappingNode, key) {
			target.Set(reflect.MakeMap(target.Type()))
			for pair := range slices.Chunk(node.Content, 2) {
				value := reflect.New(target.Type().Elem()).Elem()
				p.decode(pair[1], value, pair[0].Value)
				target.SetMapIndex(reflect.ValueOf(pair[0].Value), value)
			}
		}
	default:
		if p.expect(node, yaml.ScalarNode, key) {
			p.decodeScalar(node, target, key)
		}
	}
}

func (p decoder) expect(node *yaml.Node, kind yaml.Kind, key string) bool {
	if node.Kind != kind {
		p.Addf(node.Line, "%s must be %s", key, map[yaml.Kind]string{
			yaml.MappingNode:  "a mapping, like {key: value}",
			yaml.SequenceNode: "a list, like [a, b] or lines that start with a dash",
			yaml.ScalarNode:   "a single value; quote it if it has braces, brackets or a colon",
		}[kind])
	}
	return node.Kind == kind
}

func (p decoder) decodeScalar(node *yaml.Node, target reflect.Value, key string) {
	if text, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := text.UnmarshalText([]byte(node.Value)); err != nil {
			p.Addf(node.Line, "%s: %v", key, err)
		}
		return
	}
	if target.Kind() == reflect.String {
		target.SetString(node.Value)
		return
	}
	unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}
	fraction := target.CanInt() && unquoted.ShortTag() == "!!float"
	if fraction || unquoted.Decode(target.Addr().Interface()) != nil {
		want := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.Float64: "a number"}[target.Kind()]
		p.Addf(node.Line, "%s must be %s, not %q", key, cmp.Or(want, "a whole number"), node.Value)
	}
}

func (p decoder) decodeStruct(node *yaml.Node, target reflect.Value, name string) {
	fields, before := scenario.FieldsOf(target.Type()), p.Count()
	position := scenario.Position{Line: node.Line, Keys: map[string]int{}}
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.Key)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		at := slices.Index(keys, key.Value)
		if at < 0 {
			p.Addf(key.Line, "%s has no key %q%s", name, key.Value,
				cmp.Or(belongsUnder(key.Value, fields), scenario.Suggest(key.Value, keys)))
			continue
		}
		position.Keys[key.Value] = key.Line
		for inner := range slices.Chunk(value.Content, 2) {
			if value.Kind == yaml.MappingNode {
				position.Keys[key.Value+"."+inner[0].Value] = inner[0].Line
			}
		}
		if value.Tag == "!!null" {
			// An empty `phase:` would match every pod.
			if kind := fields[at].Type.Kind(); kind != reflect.Slice && kind != reflect.Map {
				p.Addf(key.Line, "%s has no value; give it one, or remove the key", key.Value)
			}
			continue
		}
		if fields[at].Tag.Get("pattern") != "" && value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			value.Value = strings.TrimRight(value.Value, "\n") // a block ends with a line break that nobody means
		}
		step, isStep := target.Addr().Interface().(*scenario.Step)
		if isStep && key.Value == "sleep" && scenario.HasVariable(value.Value) {
			p.decodeSleep(value, step)
			continue
		}
		p.decode(value, target.FieldByIndex(fields[at].Index), key.Value)
		p.checkEnum(value, fields[at])
	}
	if holder := target.FieldByName("Position"); holder.IsValid() {
		holder.Set(reflect.ValueOf(position))
	}
	if p.Count() > before {
		return // a misspelt key would be reported twice
	}
	for _, f := range fields {
		if f.Tag.Get("required") != "" && target.FieldByIndex(f.Index).IsZero() {
			p.Addf(position.LineOf(f.Key), "%s needs %q", name, f.Key)
		}
	}
	actions := scenario.ActionKeys(target.Type())
	if set := scenario.ActionsOf(target.Interface()); len(actions) > 0 && len(set) == 0 {
		p.Addf(node.Line, "%s needs one of %s", name, strings.Join(actions, ", "))
	} else if len(set) > 1 {
		p.Addf(position.LineOf(set[1]), "%s has both %s and %s; give each an item of its own", name, set[0], set[1])
	}
}

// decodeSleep keeps the text of a time that only the run can fill in.
func (p decoder) decodeSleep(node *yaml.Node, step *scenario.Step) {
	placeholder, err := scenario.SleepPlaceholder(node.Value)
	if err != nil {
		p.Addf(node.Line, "sleep: %v", err)
	}
	step.Sleep, step.SleepText = placeholder, node.Value
}

func (p decoder) checkEnum(node *yaml.Node, f scenario.Field) {
	for _, value := range append([]*yaml.Node{node}, node.Content...) {
		if known := f.Enum(); len(known) > 0 && value.Kind == yaml.ScalarNode && !slices.Contains(known, value.Value) {
			p.Addf(value.Line, "%s cannot be %q%s", f.Key, value.Value, scenario.Suggest(value.Value, known))
		}
	}
}

// belongsUnder names the section that has a key which was written one level too high.
func belongsUnder(key string, fields []scenario.Field) string {
	isKey := func(f scenario.Field) bool { return f.Key == key }
	for _, f := range fields {
		if f.Type.Kind() == reflect.Struct && slices.ContainsFunc(scenario.FieldsOf(f.Type), isKey) {
			return fmt.Sprintf("; move it under %q", f.Key)
		}
	}
	return ""
}
