package kind

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/kube"
)

// firstNamespace is made with the cluster, and so is in its snapshot: the first run need not wait for the controllers.
const firstNamespace = "run-first"

// NewNamespace returns a namespace for one run, and the time by the cluster's clock.
func (c *Cluster) NewNamespace(ctx context.Context) (name string, now time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.site.Engine.Stretch(2*time.Minute))
	defer cancel()
	if name = firstNamespace; c.origin == backend.Reused || c.firstTaken.Swap(true) {
		name = "run-" + cache.NewID()
		err = c.CreateNamespace(ctx, name)
	}
	if err == nil {
		now, err = c.api.Now(ctx)
	}
	if err != nil {
		return "", now, fmt.Errorf("creating a namespace: %w", err)
	}
	return name, now, nil
}

// CreateNamespace waits for what a first pod will need, so that no event about the wait is taken for evidence.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	if err := c.api.ApplyYAML(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}"); err != nil {
		return err
	}
	return kube.Poll(ctx, 10*time.Millisecond, func() error { return c.checkNamespace(ctx, name) })
}

func (c *Cluster) checkNamespace(ctx context.Context, name string) error {
	var account corev1.ServiceAccount
	if err := c.api.Get(ctx, "/api/v1/namespaces/"+name+"/serviceaccounts/default", &account); err != nil {
		return fmt.Errorf("waiting for its service account: %w", err)
	}
	if c.shape.Version.Minor < 24 && len(account.Secrets) == 0 {
		return errors.New("its service account has no token")
	}
	if c.shape.Version.Minor < 21 {
		return nil
	}
	_, err := c.api.In(kube.ConfigMaps, name).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return err
}

// adminToken returns a token that may do anything, and the certificate authority to go with it.
func (c *Cluster) adminToken(ctx context.Context, namespace string) (token, ca []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.site.Engine.Stretch(time.Minute))
	defer cancel()
	// A token Secret is the one way that works on every release.
	err = c.api.ApplyYAML(ctx,
		fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: kube-system}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
 metadata: {name: %[1]s, namespace: kube-system, annotations: {kubernetes.io/service-account.name: %[1]s}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {kind: ClusterRole, name: cluster-admin},
 subjects: [{kind: ServiceAccount, name: %[1]s, namespace: kube-system}]}`, namespace))
	if err != nil {
		return nil, nil, err
	}
	var secret corev1.Secret
	err = kube.Poll(ctx, 20*time.Millisecond, func() error {
		err := c.api.Get(ctx, "/api/v1/namespaces/kube-system/secrets/"+namespace, &secret)
		if err == nil && len(secret.Data["token"]) == 0 {
			err = errors.New("the token has not been issued")
		}
		return err
	})
	return secret.Data["token"], secret.Data["ca.crt"], err
}
