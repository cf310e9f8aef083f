package kube

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Condition is an item of status.conditions.
type Condition struct{ Type, Status, Reason, Message string }

// Conditions reads those of any kind.
func Conditions(object *unstructured.Unstructured) (all []Condition) {
	items, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(key string) string {
			value, _ := fields[key].(string)
			return value
		}
		all = append(all, Condition{text("type"), text("status"), text("reason"), text("message")})
	}
	return all
}
