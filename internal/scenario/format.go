package scenario

import (
	"reflect"
	"strings"
	"sync"
)

// Field is a key of the format.
type Field struct {
	reflect.StructField
	Key string
}

// Enum lists the values that the key takes, if it does not take any.
func (f Field) Enum() []string {
	return strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' })
}

var fieldCache sync.Map

// FieldsOf lists the keys of one of the format's structs, in order.
func FieldsOf(t reflect.Type) []Field {
	if known, ok := fieldCache.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		if key := f.Tag.Get("yaml"); key != "" && key != "-" {
			fields = append(fields, Field{f, key})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// ShorthandOf is the key whose value may stand for the whole struct, as in `apply: FILE`, or nothing.
func ShorthandOf(t reflect.Type) string {
	for _, f := range FieldsOf(t) {
		if f.Tag.Get("shorthand") != "" {
			return f.Key
		}
	}
	return ""
}

// ActionsOf lists those of a struct's mutually exclusive keys that are set.
func ActionsOf(value any) []string {
	var set []string
	v := reflect.ValueOf(value)
	for _, f := range FieldsOf(v.Type()) {
		if f.Tag.Get("action") != "" && !v.FieldByIndex(f.Index).IsZero() {
			set = append(set, f.Key)
		}
	}
	return set
}

// ActionKeys lists a struct's mutually exclusive keys.
func ActionKeys(t reflect.Type) []string {
	var keys []string
	for _, f := range FieldsOf(t) {
		if f.Tag.Get("action") != "" {
			keys = append(keys, f.Key)
		}
	}
	return keys
}
