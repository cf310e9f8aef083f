// Package kube is relapse's access to a cluster's API. It is untyped, because it talks to every
// release from 1.17 on about any kind that a scenario names.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Resource is a kind that the API server serves.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

func core(resource, kind string, namespaced bool) Resource {
	return Resource{schema.GroupVersionResource{Version: "v1", Resource: resource}, kind, namespaced}
}

// The resources that every release has.
var (
	Pods       = core("pods", "Pod", true)
	Events     = core("events", "Event", true)
	Nodes      = core("nodes", "Node", false)
	Namespaces = core("namespaces", "Namespace", false)
	ConfigMaps = core("configmaps", "ConfigMap", true)
)

// ErrNoKind says that the API server does not serve a kind.
var ErrNoKind = errors.New("this cluster does not serve that kind")

// Client talks to one API server.
type Client struct {
	Config  *rest.Config
	http    *http.Client
	rest    *rest.RESTClient
	dynamic *dynamic.DynamicClient

	mu    sync.Mutex
	known map[string][]Resource
}

// New returns a client that does not throttle itself.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler, config.UserAgent = -1, rest.NoWarnings{}, "relapse"
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{Config: config, http: httpClient, rest: restClient, dynamic: dynamic.New(restClient), known: map[string][]Resource{}}, nil
}

// Close drops the connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// In returns the resource in a namespace, or in all of them. A cluster-wide resource ignores it.
func (c *Client) In(r Resource, namespace string) dynamic.ResourceInterface {
	if !r.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(r.GroupVersionResource).Namespace(namespace)
}

// Get reads a path of the API into a struct of the caller's.
func (c *Client) Get(ctx context.Context, path string, into any) error {
	body, err := c.rest.Get().AbsPath(path).MaxRetries(0).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// Now reads the API server's clock, to the second. An engine's virtual machine has its own.
func (c *Client) Now(ctx context.Context) (time.Time, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Config.Host+"/version", nil)
	if err != nil {
		return time.Time{}, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	return http.ParseTime(response.Header.Get("Date"))
}

// Resolve finds the resource that a scenario's reference means.
func (c *Client) Resolve(ctx context.Context, ref scenario.Ref) (Resource, error) {
	if r, err := c.find(ctx, "v1", ref); ref.Group == "" && !errors.Is(err, ErrNoKind) {
		return r, err
	}
	var groups metav1.APIGroupList
	if err := c.Get(ctx, "/apis", &groups); err != nil {
		return Resource{}, err
	}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			if !strings.HasPrefix(group.Name, ref.Group) {
				break
			}
			// A group that does not answer, such as a broken aggregated one, must not hide the others.
			if r, err := c.find(ctx, version.GroupVersion, ref); err == nil {
				return r, nil
			}
		}
	}
	return Resource{}, fmt.Errorf("%s: %w", ref.Kind, errors.Join(ErrNoKind, ctx.Err()))
}

// ResourceOf finds the resource of a manifest.
func (c *Client) ResourceOf(ctx context.Context, object *unstructured.Unstructured) (Resource, error) {
	r, err := c.find(ctx, object.GetAPIVersion(), scenario.ParseRef(object.GetKind()))
	if err != nil {
		return r, fmt.Errorf("%s of %s: %w", object.GetKind(), object.GetAPIVersion(), err)
	}
	return r, nil
}

// find asks again about a kind that it does not know, which a step may just have defined.
func (c *Client) find(ctx context.Context, groupVersion string, ref scenario.Ref) (Resource, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	matches := func(r Resource) bool { return ref.IsKind(r.Kind) }
	if !slices.ContainsFunc(c.known[groupVersion], matches) {
		resources, err := c.discover(ctx, groupVersion)
		if err != nil {
			return Resource{}, err
		}
		c.known[groupVersion] = resources
	}
	if at := slices.IndexFunc(c.known[groupVersion], matches); at >= 0 {
		return c.known[groupVersion][at], nil
	}
	return Resource{}, ErrNoKind
}

func (c *Client) discover(ctx context.Context, groupVersion string) ([]Resource, error) {
	parsed, err := schema.ParseGroupVersion(groupVersion)
	if err != nil {
		return nil, err
	}
	path := "/apis/" + groupVersion
	if parsed.Group == "" {
		path = "/api/" + groupVersion
	}
	var list metav1.APIResourceList
	if err := IgnoreNotFound(c.Get(ctx, path, &list)); err != nil {
		return nil, err
	}
	var resources []Resource
	for _, served := range list.APIResources {
		if !strings.Contains(served.Name, "/") {
			resources = append(resources, Resource{parsed.WithResource(served.Name), served.Kind, served.Namespaced})
		}
	}
	return resources, nil
}
