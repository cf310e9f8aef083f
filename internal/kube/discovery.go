package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
)

// client-go's restmapper leaves out a group whose discovery fails, so that a failed request looks like
// a kind that the release lacks. A verdict can rest on the second, and must not on the first.

// ErrNoKind says that the API server does not serve a kind.
var ErrNoKind = errors.New("this cluster does not serve that kind")

// Resolve finds the resource that a scenario's reference means, in the version that kubectl would get.
func (c *Client) Resolve(ctx context.Context, ref scenario.Ref) (Resource, error) {
	if ref.InGroup("") {
		if r, err := c.find(ctx, "v1", ref); !errors.Is(err, ErrNoKind) {
			return r, err
		}
	}
	groups, err := c.discovery.ServerGroupsWithContext(ctx)
	if err != nil {
		return Resource{}, discoveryError(err)
	}
	var found []Resource
	problem := fmt.Errorf("%s: %w", ref.KindName(), ErrNoKind)
	for _, group := range groups.Groups {
		if group.Name == "" || !ref.InGroup(group.Name) {
			continue
		}
		switch r, err := c.findInGroup(ctx, group, ref); {
		case err == nil && group.Name == ref.Group:
			return r, nil
		case err == nil:
			found = append(found, r)
		case !errors.Is(err, ErrNoKind):
			problem = err // a broken aggregated API must not hide the other groups
		}
	}
	switch len(found) {
	case 0:
		return Resource{}, problem
	case 1:
		return found[0], nil
	}
	return Resource{}, failure.Inputf("both %s and %s have a kind %s; write it with its group, like %[3]s.%[1]s",
		found[0].Group, found[1].Group, ref.Kind)
}

func (c *Client) findInGroup(ctx context.Context, group metav1.APIGroup, ref scenario.Ref) (Resource, error) {
	for _, version := range group.Versions {
		if r, err := c.find(ctx, version.GroupVersion, ref); !errors.Is(err, ErrNoKind) {
			return r, err
		}
	}
	return Resource{}, ErrNoKind
}

// ResourceOf finds the resource of a manifest.
func (c *Client) ResourceOf(ctx context.Context, object *unstructured.Unstructured) (Resource, error) {
	r, err := c.find(ctx, object.GetAPIVersion(), scenario.Ref{Kind: strings.ToLower(object.GetKind())})
	if err != nil {
		return r, fmt.Errorf("%s of %s: %w", object.GetKind(), object.GetAPIVersion(), err)
	}
	return r, nil
}

// find asks again about a kind that it does not know, which a step may just have defined.
func (c *Client) find(ctx context.Context, groupVersion string, ref scenario.Ref) (Resource, error) {
	matches := func(r Resource) bool { return ref.IsKind(r.Kind) }
	c.mu.Lock()
	resources := c.known[groupVersion]
	c.mu.Unlock()
	if !slices.ContainsFunc(resources, matches) {
		var err error
		if resources, err = c.discover(ctx, groupVersion); err != nil {
			return Resource{}, err
		}
		c.mu.Lock()
		c.known[groupVersion] = resources
		c.mu.Unlock()
	}
	if at := slices.IndexFunc(resources, matches); at >= 0 {
		return resources[at], nil
	}
	return Resource{}, ErrNoKind
}

// ForgetKinds is for when definitions have been deleted. A kind that is defined again is listed before it is served.
func (c *Client) ForgetKinds() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.known)
}

func (c *Client) discover(ctx context.Context, groupVersion string) ([]Resource, error) {
	if _, err := schema.ParseGroupVersion(groupVersion); err != nil {
		return nil, err
	}
	list, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, groupVersion)
	if err != nil {
		return nil, discoveryError(IgnoreNotFound(err))
	}
	return resourcesIn(list), nil
}

// Served lists every kind in every version, with a group's preferred version first.
func (c *Client) Served(ctx context.Context) ([]Resource, error) {
	_, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
	if failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err); partly {
		err = nil
		for _, problem := range failed {
			err = errors.Join(err, IgnoreNotFound(problem)) // a definition may just have been deleted
		}
	}
	return resourcesIn(lists...), discoveryError(err)
}

func resourcesIn(lists ...*metav1.APIResourceList) (resources []Resource) {
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // it was asked for by that name
		for _, served := range list.APIResources {
			if !strings.Contains(served.Name, "/") {
				resources = append(resources,
					Resource{version.WithResource(served.Name), served.Kind, served.Namespaced})
			}
		}
	}
	return resources
}

func discoveryError(err error) error {
	if err == nil {
		return nil
	}
	return &failure.Infrastructure{Err: fmt.Errorf("asking the API server for its kinds: %w", err)}
}

// Version is the API server's, such as v1.34.3.
func (c *Client) Version(ctx context.Context) (string, error) {
	info, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("asking the API server for its version: %w", err)
	}
	return info.GitVersion, nil
}
