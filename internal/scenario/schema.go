package scenario

import (
	"encoding/json"
	"reflect"
)

// schema is the part of JSON Schema (draft 7) that the format needs.
type schema struct {
	Schema      string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Additional  json.RawMessage    `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AllOf       []*schema          `json:"allOf,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// Schema returns the JSON Schema for editors, made from the structs that the loader fills.
func Schema() ([]byte, error) {
	definitions := schemaSet{"variable": {Type: []string{"string"}, Pattern: `\(\(.+\)\)`}}
	root := schema{
		Schema: "http://json-schema.org/draft-07/schema#", Description: "A relapse scenario.",
		AllOf: []*schema{definitions.of(reflect.TypeFor[Scenario](), nil)}, Definitions: definitions,
	}
	content, err := json.MarshalIndent(root, "", " ")
	return append(content, '\n'), err
}

type schemaSet map[string]*schema

func (set schemaSet) of(t reflect.Type, enum []string) *schema {
	orVariable := func(s schema) *schema { return &schema{AnyOf: []*schema{&s, {Ref: "#/definitions/variable"}}} }
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Document]():
		return &schema{Type: []string{"object"}}
	case t == reflect.TypeFor[Duration]():
		return orVariable(schema{Type: []string{"string"}, Pattern: `^([0-9.]+(ms|s|m|h))+$`})
	case t == reflect.TypeFor[Offset]():
		return orVariable(schema{Type: []string{"string"}, Pattern: `^[-+]?([0-9.]+(ms|s|m|h))+$`})
	case kind == reflect.Pointer:
		return set.of(t.Elem(), enum)
	case kind == reflect.Slice:
		return &schema{Type: []string{"array"}, Items: set.of(t.Elem(), enum)}
	case kind == reflect.Map:
		values, _ := json.Marshal(set.of(t.Elem(), nil)) // plain data
		return &schema{Type: []string{"object"}, Additional: values}
	case kind == reflect.Struct:
		set.define(t)
		if ShorthandOf(t) != "" {
			return &schema{AnyOf: []*schema{{Type: []string{"string"}}, {Ref: "#/definitions/" + t.Name()}}}
		}
		return &schema{Ref: "#/definitions/" + t.Name()}
	case len(enum) > 0:
		return orVariable(schema{Enum: enum})
	case kind == reflect.String:
		return &schema{Type: []string{"string", "number", "boolean"}} // read as written
	case kind == reflect.Bool:
		return orVariable(schema{Type: []string{"boolean"}})
	case kind == reflect.Float64:
		return orVariable(schema{Type: []string{"number"}})
	}
	return orVariable(schema{Type: []string{"integer"}})
}

func (set schemaSet) define(t reflect.Type) {
	if set[t.Name()] != nil {
		return
	}
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Additional: json.RawMessage("false")}
	set[t.Name()] = object
	for _, f := range FieldsOf(t) {
		property := set.of(f.Type, f.Enum())
		property.Description = f.Tag.Get("doc")
		object.Properties[f.Key] = property
		if f.Tag.Get("required") != "" {
			object.Required = append(object.Required, f.Key)
		}
		if f.Tag.Get("action") != "" {
			object.OneOf = append(object.OneOf, &schema{Required: []string{f.Key}})
		}
	}
}
