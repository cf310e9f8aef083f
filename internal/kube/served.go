package kube

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"
)

// Version is the API server's, such as v1.34.3.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	if err := c.Get(ctx, "/version", &info); err != nil {
		return "", fmt.Errorf("asking the API server for its version: %w", err)
	}
	return info.GitVersion, nil
}

// Served lists every kind in every version, with a group's preferred version first.
func (c *Client) Served(ctx context.Context) ([]Resource, error) {
	var groups metav1.APIGroupList
	if err := c.Get(ctx, "/apis", &groups); err != nil {
		return nil, discoveryError("/apis", err)
	}
	versions := []string{"v1"}
	for _, group := range groups.Groups {
		for _, served := range group.Versions {
			versions = append(versions, served.GroupVersion)
		}
	}
	found := make([][]Resource, len(versions))
	var group errgroup.Group
	group.SetLimit(8)
	for i, groupVersion := range versions {
		group.Go(func() (err error) {
			found[i], err = c.discover(ctx, groupVersion)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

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
