package report

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// flatten gives each value of an object by its path. It leaves out the bookkeeping, which changes with every write.
func flatten(path string, value any, into map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			if path != ".metadata" || key != "managedFields" && key != "resourceVersion" {
				flatten(path+"."+key, item, into)
			}
		}
	case []any:
		for i, name := range itemNames(value) {
			flatten(path+"["+name+"]", value[i], into)
		}
	default:
		into[strings.TrimPrefix(path, ".")] = fmt.Sprint(value)
	}
}

// itemNames tells a list's items apart by their names or types if it can, so that a new one does not shift the rest.
func itemNames(list []any) []string {
	names := make([]string, len(list))
	for _, key := range []string{"name", "type"} {
		for i, item := range list {
			fields, _ := item.(map[string]any)
			names[i], _ = fields[key].(string)
		}
		if seen := sets.New(names...); len(seen) == len(list) && !seen.Has("") {
			return names
		}
	}
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	return names
}

// changedFields is a diff with a line for each field.
func changedFields(before, now map[string]string) (lines []string) {
	paths := sets.List(sets.KeySet(before).Union(sets.KeySet(now)))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return before[path] == now[path] }) {
		if old, had := before[path]; had {
			lines = append(lines, "- "+path+": "+cut(old))
		}
		if value, has := now[path]; has {
			lines = append(lines, "+ "+path+": "+cut(value))
		}
	}
	return lines
}
