package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/kube"
)

// A client that the only API server refuses backs off for up to a minute, and meanwhile knows nothing of the pods that
// a drain moves. A cluster with several API servers has no such time, so it must not be laid at an application's door.

// holdingClients has the other nodes and all pods wait for their connections to the API server while it is replaced,
// as a load balancer would.
func (u *upgrader) holdingClients(ctx context.Context, replace func() error) error {
	stack := u.Cluster.Info().IPFamily.Primary()
	sources := []string{stack.Pods.String()}
	for _, node := range u.Cluster.Nodes()[1:] {
		sources = append(sources, node.Info().Address.String())
	}
	change := func(verb string) error {
		_, err := machines.Output(ctx, u.Cluster.Nodes()[0], stack.Iptables, "--wait", verb, "INPUT",
			"-s", strings.Join(sources, ","), "-p", "tcp", "--dport", "6443", "--syn", "-j", "DROP")
		return err
	}
	if err := change("-I"); err != nil {
		return fmt.Errorf("holding the API server's clients: %w", err)
	}
	err := replace()
	if err == nil {
		err = kube.Poll(ctx, 100*time.Millisecond, func() error {
			return u.Cluster.API().Raw().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		})
	}
	return cmp.Or(err, change("-D"))
}

// awaitClients waits until the parts that have not been restarted follow the new API server.
func (u *upgrader) awaitClients(ctx context.Context) error {
	for _, node := range u.Cluster.Nodes() {
		err := u.awaitKubelet(ctx, node.Info().Name)
		if err == nil && u.Cluster.Info().NetworkPolicies {
			err = backend.AwaitPolicies(ctx, node)
		}
		if err != nil {
			return fmt.Errorf("waiting for node %s to follow the new API server: %w", node.Info().Name, err)
		}
	}
	services, err := u.Cluster.API().Typed.CoreV1().Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the Services: %w", err)
	}
	// Only the names of a headless Service change as its pods move.
	headless := func(s corev1.Service) bool { return s.Spec.ClusterIP == corev1.ClusterIPNone }
	if !u.Scenario.NeedsServices() || !slices.ContainsFunc(services.Items, headless) {
		return nil
	}
	if err := u.awaitDNS(ctx); err != nil {
		return fmt.Errorf("waiting for CoreDNS to follow the new API server: %w", err)
	}
	return nil
}

// awaitKubelet gives a node a pod that does not fit it, and waits until its kubelet has said so.
func (u *upgrader) awaitKubelet(ctx context.Context, node string) error {
	api := u.Cluster.API().Typed.CoreV1().Pods(metav1.NamespaceSystem)
	pod, err := api.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "relapse-check-"},
		Spec: corev1.PodSpec{
			NodeName: node, NodeSelector: map[string]string{corev1.LabelHostname: "none"},
			AutomountServiceAccountToken: new(false), Containers: []corev1.Container{{Name: "none", Image: "busybox"}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = kube.Poll(ctx, 100*time.Millisecond, func() error {
		now, err := api.Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil && now.Status.Phase != corev1.PodFailed {
			return errors.New("its kubelet has not seen a new pod")
		}
		return err
	})
	return errors.Join(err, api.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
}

// awaitDNS makes a headless Service for CoreDNS's own pod, and waits until that has a name.
func (u *upgrader) awaitDNS(ctx context.Context) error {
	api := u.Cluster.API().Typed.CoreV1().Services(metav1.NamespaceSystem)
	made, err := api.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "relapse-dns-"},
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{"k8s-app": "kube-dns"},
			Ports: []corev1.ServicePort{{Port: 53}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = kube.Poll(ctx, 500*time.Millisecond, func() error {
		lookUp := u.Cluster.Info().IPFamily.Primary().LookUp(made.Name + ".kube-system.svc.cluster.local")
		_, err := machines.Output(ctx, u.Cluster.Nodes()[0], lookUp...)
		return err
	})
	return errors.Join(err, api.Delete(ctx, made.Name, metav1.DeleteOptions{}))
}
