package run

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/scenario"
)

// clusterSecrets gathers the Secrets that a trial's cluster has had, whoever made them. No verdict rests on them,
// so they are not in the timeline, and what cannot be read is passed over.
type clusterSecrets struct {
	cluster  backend.Cluster
	stop     context.CancelFunc
	watching sync.WaitGroup
	// seen has the namespace of each state.
	seen map[string]string
	// atOnce, if set, learns each as it is seen.
	atOnce *redact.Redactor
}

// watchSecrets also catches a Secret that is changed or deleted before the trial ends.
func watchSecrets(ctx context.Context, cluster backend.Cluster, atOnce *redact.Redactor) *clusterSecrets {
	c := &clusterSecrets{cluster: cluster, seen: map[string]string{}, atOnce: atOnce}
	ctx, c.stop = context.WithCancel(ctx)
	if !cluster.Info().Can.GoClusterWide {
		return c // relapse reads nothing there outside its namespace, which does not exist yet
	}
	c.watching.Go(func() { wait.UntilWithContext(ctx, c.watch, time.Second) })
	return c
}

func (c *clusterSecrets) watch(ctx context.Context) {
	changes, err := c.cluster.API().In(kube.Secrets, "").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, changes.Stop)()
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if secret, isObject := change.Object.(*unstructured.Unstructured); isObject {
			c.note(secret)
		}
	}
}

func (c *clusterSecrets) note(secret *unstructured.Unstructured) {
	// Tokens are known by their shape, and the rest of their Secrets is ordinary words. A release is an archive.
	kind, _, _ := unstructured.NestedString(secret.Object, "type")
	if slices.Contains([]string{"bootstrap.kubernetes.io/token", "kubernetes.io/service-account-token",
		"helm.sh/release.v1"}, kind) {
		return
	}
	if state, err := secret.MarshalJSON(); err == nil {
		c.seen[string(state)] = secret.GetNamespace()
		if c.atOnce != nil {
			c.atOnce.LearnObject(state, true)
		}
	}
}

// teach ends the watch, and shows r the Secrets that a trial of s in a namespace may have met.
func (c *clusterSecrets) teach(ctx context.Context, r *redact.Redactor, s *scenario.Scenario, namespace string) {
	c.stop()
	c.watching.Wait()
	if !s.Shares() && c.cluster.Info().Can.GoClusterWide {
		namespace = metav1.NamespaceAll
	} else if namespace == "" {
		return
	}
	// The watch may be behind. An interrupted run is saved too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Stretch(2*time.Second))
	defer cancel()
	if list, err := c.cluster.API().In(kube.Secrets, namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for i := range list.Items {
			c.note(&list.Items[i])
		}
	}
	for _, state := range slices.Sorted(maps.Keys(c.seen)) {
		if namespace == metav1.NamespaceAll || c.seen[state] == namespace {
			r.LearnObject([]byte(state), true)
		}
	}
}
