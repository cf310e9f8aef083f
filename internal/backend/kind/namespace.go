package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/kube"
)

// firstNamespace is made with the cluster, and so is in its snapshot: the first run need not wait for the controllers.
const firstNamespace = "run-first"

// NewNamespace returns a namespace for one run, and the time by the cluster's clock.
func (c *Cluster) NewNamespace(ctx context.Context) (name string, now time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if name = firstNamespace; c.Origin == Reused || c.firstTaken.Swap(true) {
		name = "run-" + cache.NewID()
		err = c.createNamespace(ctx, name)
	}
	if err == nil {
		now, err = c.API.Now(ctx)
	}
	if err != nil {
		return "", now, fmt.Errorf("creating a namespace: %w", err)
	}
	return name, now, nil
}

// createNamespace waits for what a first pod will need, so that no event about the wait is taken for evidence.
func (c *Cluster) createNamespace(ctx context.Context, name string) error {
	if err := c.API.ApplyYAML(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}"); err != nil {
		return err
	}
	return kube.Poll(ctx, 10*time.Millisecond, func() error { return c.checkNamespace(ctx, name) })
}

func (c *Cluster) checkNamespace(ctx context.Context, name string) error {
	var account corev1.ServiceAccount
	if err := c.API.Get(ctx, "/api/v1/namespaces/"+name+"/serviceaccounts/default", &account); err != nil {
		return fmt.Errorf("waiting for its service account: %w", err)
	}
	if c.Shape.Version.Minor < 24 && len(account.Secrets) == 0 {
		return errors.New("its service account has no token")
	}
	if c.Shape.Version.Minor < 21 {
		return nil
	}
	_, err := c.API.In(kube.ConfigMaps, name).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return err
}

// Vacate makes room for other runs: it deletes a namespace's objects of the given kinds, and then
// its pods, which get a second and not their grace period. Deleting the namespace itself costs the
// API server more than a run does, so that is only for a cluster that will stay up.
func (c *Cluster) Vacate(ctx context.Context, namespace string, kinds []kube.Resource, whole bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if whole {
		err = c.API.In(kube.Namespaces, "").Delete(ctx, namespace, metav1.DeleteOptions{})
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(1)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, kind := range slices.Concat(kinds, []kube.Resource{kube.Pods}) {
		err = errors.Join(err, c.API.In(kind, namespace).DeleteCollection(ctx, options, metav1.ListOptions{}))
	}
	return err
}

// AwaitQuiet waits until the pods of earlier runs are gone, and so write no more to the journal.
func (c *Cluster) AwaitQuiet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return kube.Poll(ctx, 100*time.Millisecond, func() error {
		pods, err := c.API.In(kube.Pods, "").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if strings.HasPrefix(pod.GetNamespace(), "run-") {
				return fmt.Errorf("pod %s of an earlier run is still there", pod.GetName())
			}
		}
		return nil
	})
}

// AdminToken returns a token that may do anything, and the certificate authority to go with it.
func (c *Cluster) AdminToken(ctx context.Context, namespace string) (token, ca []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// A token Secret is the one way that works on every release.
	err = c.API.ApplyYAML(ctx, fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: kube-system}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
 metadata: {name: %[1]s, namespace: kube-system, annotations: {kubernetes.io/service-account.name: %[1]s}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: kube-system}]}`, namespace))
	if err != nil {
		return nil, nil, err
	}
	var secret corev1.Secret
	err = kube.Poll(ctx, 20*time.Millisecond, func() error {
		err := c.API.Get(ctx, "/api/v1/namespaces/kube-system/secrets/"+namespace, &secret)
		if err == nil && len(secret.Data["token"]) == 0 {
			err = errors.New("the token has not been issued")
		}
		return err
	})
	return secret.Data["token"], secret.Data["ca.crt"], err
}
