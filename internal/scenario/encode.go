package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Encode writes a scenario, or any part of one, as a person would: keys that are not set are left out, and each
// key of a scenario, a step or an observation has a line of its own. Loading the result gives the same value.
func Encode(value any) *yaml.Node { return encode(reflect.ValueOf(value)) }

var linePerKey = []reflect.Type{reflect.TypeFor[Scenario](), reflect.TypeFor[Step](), reflect.TypeFor[Observation]()}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func encode(value reflect.Value) *yaml.Node {
	value = reflect.Indirect(value)
	if document, ok := value.Interface().(Document); ok {
		return document.Node()
	}
	switch value.Kind() {
	case reflect.Struct:
		return encodeStruct(value)
	case reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.Seq2() {
			list.Content = append(list.Content, encode(item))
		}
		if value.Type().Elem().Kind() != reflect.Struct {
			list.Style = yaml.FlowStyle
		}
		return list
	case reflect.Map:
		mapping := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		byText := func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }
		for _, key := range slices.SortedFunc(value.Seq(), byText) {
			mapping.Content = append(mapping.Content, encode(key), encode(value.MapIndex(key)))
		}
		return mapping
	case reflect.String:
		return textNode(value.String())
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	}
}

func encodeStruct(value reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range FieldsOf(value.Type()) {
		if member := value.FieldByIndex(field.Index); !member.IsZero() {
			mapping.Content = append(mapping.Content, textNode(field.Key), encode(member))
		}
	}
	if step, isStep := value.Interface().(Step); isStep && step.SleepText != "" {
		SetChild(mapping, "sleep", textNode(step.SleepText))
	}
	if len(mapping.Content) == 2 && mapping.Content[0].Value == ShorthandOf(value.Type()) {
		return mapping.Content[1]
	}
	if !slices.Contains(linePerKey, value.Type()) {
		mapping.Style = yaml.FlowStyle
	}
	return mapping
}
