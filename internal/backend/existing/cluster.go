package existing

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// cluster is one trial's share of the cluster.
type cluster struct {
	*plan
	api  *kube.Client
	made *ledger
	// created is the namespace that was made for the trial, if one was.
	created string
}

var errNotOurs = errors.New("relapse did not start this cluster")

func (p *plan) Create(context.Context, string) (backend.Cluster, error) {
	c := &cluster{plan: p, made: &ledger{}}
	config := rest.CopyConfig(p.backend.config)
	config.Wrap(c.made.wrap)
	var err error
	if c.api, err = kube.New(config); err != nil {
		return nil, err
	}
	return c, nil
}

func createNamespace(ctx context.Context, api *kube.Client, name string, dryRun bool) error {
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(kube.Namespaces.GroupVersion().WithKind(kube.Namespaces.Kind))
	namespace.SetName(name)
	namespace.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "relapse"})
	var options metav1.CreateOptions
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := api.In(kube.Namespaces, "").Create(ctx, namespace, options)
	return err
}

func (c *cluster) NewNamespace(ctx context.Context) (name string, now time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.scenario.Stretch(time.Minute))
	defer cancel()
	if name = c.backend.borrowed; name != "" {
		err = checkUnclaimed(ctx, c.api, c.scenario, name)
	} else {
		name = "relapse-" + cache.NewID()
		c.created = name // even if the answer is lost
		err = c.createAndWait(ctx, name)
	}
	if err == nil {
		now, err = c.api.Now(ctx)
	}
	if err != nil {
		return "", now, fmt.Errorf("preparing the namespace %s: %w", name, err)
	}
	return name, now, nil
}

func (c *cluster) createAndWait(ctx context.Context, name string) error {
	progress.Sayf(ctx, "creating the namespace %s", name)
	if err := createNamespace(ctx, c.api, name, false); err != nil {
		return err
	}
	return kube.Poll(ctx, 100*time.Millisecond, func() error {
		return c.api.Get(ctx, "/api/v1/namespaces/"+name+"/serviceaccounts/default", &struct{}{})
	})
}

// Delete removes the trial's namespace or, from a borrowed one, the objects that the trial made.
func (c *cluster) Delete(ctx context.Context) error {
	defer c.api.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.scenario.Stretch(time.Minute))
	defer cancel()
	if c.created == "" {
		return c.made.deleteAll(ctx, c.api)
	}
	if err := c.api.In(kube.Namespaces, "").Delete(ctx, c.created,
		metav1.DeleteOptions{}); kube.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the namespace %s: %w; delete it with kubectl", c.created, err)
	}
	return nil
}

func (c *cluster) Health(ctx context.Context, _ time.Time) backend.Health {
	ctx, cancel := context.WithTimeout(ctx, c.scenario.Stretch(protocol.ProbeTimeout))
	defer cancel()
	status := backend.ComponentStatus{Node: c.backend.context, Component: protocol.Component{Name: "apiserver"}}
	if _, err := c.api.Raw().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx); err != nil {
		status.Problem = "is not ready: " + err.Error()
	}
	return backend.Health{Components: []backend.ComponentStatus{status}}
}

func (c *cluster) Info() backend.ClusterInfo {
	return backend.ClusterInfo{
		Origin: backend.Existing, Kubeconfig: c.backend.kubeconfig, NetworkPolicies: c.enforcer != "",
	}
}

func (c *cluster) API() *kube.Client                             { return c.api }
func (c *cluster) Nodes() []backend.Machine                      { return nil }
func (c *cluster) CreateNamespace(context.Context, string) error { return errNotOurs }
func (c *cluster) Upgrade(context.Context, backend.Machine, string, release.Version) error {
	return errNotOurs
}

func (c *cluster) ExportLogs(context.Context, string, time.Time, bool) {}
func (c *cluster) Keep() error                                         { return nil }
func (c *cluster) Park() error                                         { return errNotOurs }

func (c *cluster) StartSidecar(context.Context, scenario.Sidecar, string) (backend.Sidecar, error) {
	return nil, errNotOurs
}
