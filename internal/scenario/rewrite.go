package scenario

import (
	"maps"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// rewriter changes the values in a part of a scenario. A function that is nil changes nothing.
type rewriter struct {
	text, pattern func(string) string
	// expression is for CEL. Without it, that is text.
	expression func(string) string
	document   func(*yaml.Node) *yaml.Node
	duration   func(Duration) Duration
}

// rewritten returns a deep copy with its values changed.
func rewritten[T any](value T, r rewriter) T {
	r.rewrite(reflect.ValueOf(&value).Elem(), r.text)
	return value
}

func (r rewriter) rewrite(value reflect.Value, text func(string) string) {
	switch target := value.Addr().Interface().(type) {
	case *Document:
		if target.node != nil && !target.Verbatim && r.document != nil {
			target.node = r.document(target.node)
		}
	case *Duration:
		if r.duration != nil {
			*target = r.duration(*target)
		}
	case *string:
		if text != nil {
			*target = text(*target)
		}
	case *map[string]string:
		*target = maps.Clone(*target)
		for key, item := range *target {
			r.rewrite(reflect.ValueOf(&item).Elem(), text)
			(*target)[key] = item
		}
	default:
		r.rewriteInside(value, text)
	}
}

func (r rewriter) rewriteInside(value reflect.Value, text func(string) string) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			copied := reflect.New(value.Type().Elem())
			copied.Elem().Set(value.Elem())
			value.Set(copied)
			r.rewrite(copied.Elem(), text)
		}
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value))
		for _, item := range value.Seq2() {
			r.rewrite(item, text)
		}
	case reflect.Struct:
		for f, member := range value.Fields() {
			if f.Name == "Latency" || f.Name == "Jitter" {
				continue // they are what a fault does, and no time to wait
			}
			switch {
			case f.Tag.Get("pattern") != "":
				r.rewrite(member, r.pattern)
			case f.Name == "CEL" && r.expression != nil:
				r.rewrite(member, r.expression)
			case f.IsExported():
				r.rewrite(member, text)
			}
		}
	default:
	}
}
