// Package kube is relapse's access to a cluster's API. It is untyped, because it talks to every
// release from 1.17 on about any kind that a scenario names.
package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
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
	Secrets    = core("secrets", "Secret", true)
)

// Client talks to one API server.
type Client struct {
	Config *rest.Config
	// Typed is for the kinds whose version is the same in every release.
	Typed kubernetes.Interface

	http      *http.Client
	rest      *rest.RESTClient
	dynamic   *dynamic.DynamicClient
	discovery *discovery.DiscoveryClient

	mu    sync.Mutex
	known map[string][]Resource
}

// New returns a client that does not throttle itself.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext, config.UserAgent = -1, warningHandler{}, "relapse"
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	plain := rest.CopyConfig(config)
	plain.ContentType = runtime.ContentTypeJSON
	typed, err := kubernetes.NewForConfigAndClient(plain, httpClient)
	if err != nil {
		return nil, err
	}
	kinds.UseLegacyDiscovery = true // the aggregated list leaves out a version whose server is down
	return &Client{
		Config: config, http: httpClient, rest: restClient, dynamic: dynamic.New(restClient), discovery: kinds,
		Typed: typed, known: map[string][]Resource{},
	}, nil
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

// Transport has the connections and the credentials, for another library's clients.
func (c *Client) Transport() http.RoundTripper { return c.http.Transport }

// Raw is for requests that no resource describes.
func (c *Client) Raw() *rest.RESTClient { return c.rest }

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
