package record

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// policies is what decides who may reach the pods of one namespace. It enforces nothing: it says how far an answer
// to a probe, which no policy stops, holds for a real client.
type policies struct {
	all  []networkingv1.NetworkPolicy
	pods []corev1.Pod
}

func (p *probe) readPolicies(ctx context.Context) (policies, error) {
	if !p.Cluster.Info().NetworkPolicies || p.need.Probe.Metric != "" {
		return policies{}, nil
	}
	api, namespace := p.Cluster.API(), p.namespace()
	var all networkingv1.NetworkPolicyList
	if err := api.Get(ctx, "/apis/networking.k8s.io/v1/namespaces/"+namespace+"/networkpolicies", &all); err != nil {
		return policies{}, fmt.Errorf("listing NetworkPolicies: %w", err)
	}
	pods, err := api.ListPods(ctx, namespace)
	if err != nil {
		return policies{}, fmt.Errorf("listing pods: %w", err)
	}
	return policies{all.Items, pods}, nil
}

// bypassed says which policy keeps clients from a TCP port of a pod. It is nil if anybody may connect.
func (p policies) bypassed(pod *corev1.Pod, port intstr.IntOrString) (found *timeline.Bypassed) {
	for _, policy := range p.all {
		isolates := slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
		if !isolates || pod.Spec.HostNetwork || !selects(&policy.Spec.PodSelector, pod) {
			continue
		}
		found = cmp.Or(found, &timeline.Bypassed{Policy: policy.Name, Closed: true})
		for _, rule := range policy.Spec.Ingress {
			switch {
			case !opens(rule, pod, numberOf(port, pod)):
			case len(rule.From) == 0:
				return nil
			case slices.ContainsFunc(rule.From, p.mayExist):
				found.Closed = false
			}
		}
	}
	return found
}

// shutOut lists the workloads of the namespace that can reach none of some pods on a port.
func (p policies) shutOut(servers []corev1.Pod, port intstr.IntOrString) (workloads []string) {
	for _, client := range p.pods {
		alone := policies{all: p.all, pods: []corev1.Pod{client}}
		reaches := slices.ContainsFunc(servers, func(server corev1.Pod) bool {
			guard := alone.bypassed(&server, port)
			return server.UID == client.UID || guard == nil || !guard.Closed
		})
		if workload := scenario.WorkloadOf(&client); !reaches && workload != "" && !strings.HasPrefix(workload, "job/") {
			workloads = append(workloads, workload)
		}
	}
	slices.Sort(workloads)
	return slices.Compact(workloads)
}

// mayExist says whether there can be such a client. One outside the namespace need not be part of the scenario.
func (p policies) mayExist(peer networkingv1.NetworkPolicyPeer) bool {
	return peer.IPBlock != nil || peer.NamespaceSelector != nil ||
		slices.ContainsFunc(p.pods, func(pod corev1.Pod) bool { return selects(peer.PodSelector, &pod) })
}

func selects(written *metav1.LabelSelector, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(written)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

func opens(rule networkingv1.NetworkPolicyIngressRule, pod *corev1.Pod, port int32) bool {
	return len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(open networkingv1.NetworkPolicyPort) bool {
		switch {
		case open.Protocol != nil && *open.Protocol != corev1.ProtocolTCP:
			return false
		case open.Port == nil:
			return true
		case open.EndPort != nil:
			return open.Port.IntVal <= port && port <= *open.EndPort
		}
		return numberOf(*open.Port, pod) == port
	})
}

// numberOf is 0 for a name that the pod does not have.
func numberOf(port intstr.IntOrString, pod *corev1.Pod) int32 {
	for _, container := range pod.Spec.Containers {
		for _, listed := range container.Ports {
			if port.Type == intstr.String && listed.Name == port.StrVal {
				return listed.ContainerPort
			}
		}
	}
	return port.IntVal
}
