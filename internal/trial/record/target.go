package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// target is where a probe goes, and from which node.
type target struct {
	from    backend.Machine
	request protocol.Request
	// declared is set if the Service or the pod lists the port.
	declared bool
}

// metricsAt is where each component serves its metrics, on its own node.
var metricsAt = map[string]string{
	"kubelet": "https://127.0.0.1:10250", scenario.KubeProxy: "http://127.0.0.1:10249", "etcd": "http://127.0.0.1:2381",
	"apiserver": "https://127.0.0.1:6443", "controller-manager": "https://127.0.0.1:10257", "scheduler": "https://127.0.0.1:10259",
}

// errNoAddress says that the API server has answered, and that there is nothing to ask.
var errNoAddress = errors.New("there is no address to ask")

// locate finds the target anew, since a pod may have been replaced. While the API server is away, the last one stands.
func (p *probe) locate(ctx context.Context) (err error) {
	found := target{}
	if found.from, err = backend.FindNode(p.Cluster, p.need.Machine); err != nil {
		return err
	}
	if component := p.need.Probe.Component; component != "" {
		if component != "kubelet" && component != scenario.KubeProxy {
			found.from = p.Cluster.Nodes()[0]
		}
		admin := p.Cluster.API().Config
		found.request = protocol.Request{URL: metricsAt[component] + p.need.Probe.Path, Certificate: admin.CertData, Key: admin.KeyData}
		p.target = found
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.Scenario.Stretch(2*time.Second))
	defer cancel()
	find := p.podAddress
	if p.need.Ref.IsKind("Service") {
		find = p.serviceAddress
	}
	address, declared, err := find(ctx)
	switch {
	case err == nil:
		found.request.URL = p.need.Probe.Scheme + "://" + net.JoinHostPort(address, fmt.Sprint(p.need.Probe.Port)) + p.need.Probe.Path
		found.declared = declared
		p.target = found
	case apierrors.IsNotFound(err), errors.Is(err, kube.ErrNoMatch), errors.Is(err, errNoAddress):
		p.target = target{}
	case p.target.from != nil:
		return nil
	}
	return err
}

func (p *probe) podAddress(ctx context.Context) (address string, declared bool, err error) {
	pod, err := p.Cluster.API().PickPod(ctx, p.need.Subject, p.Vars["namespace"])
	if err != nil {
		return "", false, err
	}
	// A pod that has ended still shows its address, which another may have by now.
	if phase := pod.Status.Phase; pod.Status.PodIP == "" || phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		return "", false, fmt.Errorf("%w: pod %s is %s", errNoAddress, pod.Name, phase)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		declared = declared || slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool {
			return int(port.ContainerPort) == p.need.Probe.Port
		})
	}
	return pod.Status.PodIP, declared, nil
}

func (p *probe) serviceAddress(ctx context.Context) (address string, declared bool, err error) {
	var service corev1.Service
	name, namespace := p.need.Ref.Name, cmp.Or(p.need.Namespace, p.Vars["namespace"])
	if err := p.Cluster.API().Get(ctx, "/api/v1/namespaces/"+namespace+"/services/"+name, &service); err != nil {
		return "", false, fmt.Errorf("getting service %s: %w", name, err)
	}
	hasPort := func(port corev1.ServicePort) bool { return int(port.Port) == p.need.Probe.Port }
	switch ip := service.Spec.ClusterIP; {
	case ip == "" || ip == corev1.ClusterIPNone:
		return "", false, fmt.Errorf("%w: service %s has no cluster IP; ask its pods with `pod: service/%[2]s`", errNoAddress, name)
	case !slices.ContainsFunc(service.Spec.Ports, hasPort):
		return "", false, fmt.Errorf("%w: service %s has no port %d", errNoAddress, name, p.need.Probe.Port)
	}
	return service.Spec.ClusterIP, true, nil
}
