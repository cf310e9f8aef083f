package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// target is where a probe goes, and from which node.
type target struct {
	from backend.Machine
	// certificate and key are for a component.
	certificate, key []byte
	members          []member
}

// member is one thing to ask: a pod, a Service or a component.
type member struct {
	// id tells it from an earlier one of its name. pod is its name, if it is a pod.
	id, pod string
	// url is asked so many times in a round. It is empty if there is a problem.
	url   string
	times int
	// problem says why there is nothing to ask.
	problem string
	// declared is set if the Service or the pod lists the port.
	declared bool
	// pinned and bypassed are as in timeline.Probe.
	pinned   bool
	bypassed *timeline.Bypassed
}

// metricsAt is where each component serves its metrics, on its own node.
var metricsAt = map[string]string{
	"kubelet": "https://127.0.0.1:10250", scenario.KubeProxy: "http://127.0.0.1:10249", "etcd": "http://127.0.0.1:2381",
	"apiserver": "https://127.0.0.1:6443", "controller-manager": "https://127.0.0.1:10257",
	"scheduler": "https://127.0.0.1:10259",
}

// errNoAddress says that the API server has answered, and that there is nothing to ask.
var errNoAddress = errors.New("there is no address to ask")

// isVacancy says whether a probe has nothing to ask, as opposed to having failed.
func isVacancy(err error) bool {
	return errors.Is(err, kube.ErrNoMatch) || errors.Is(err, errNoAddress)
}

// locate finds the target anew, since a pod may have been replaced. While the API server is away, the last one stands.
func (p *probe) locate(ctx context.Context) (err error) {
	found := target{}
	if found.from, err = backend.FindNode(p.Cluster, p.need.Machine); err != nil {
		return err
	}
	if component := p.need.Probe.Component; component != "" {
		if component != "kubelet" && component != scenario.KubeProxy && p.need.Machine == "" {
			found.from = p.Cluster.Nodes()[0]
		}
		admin := p.Cluster.API().Config
		found.certificate, found.key = admin.CertData, admin.KeyData
		found.members = []member{{url: metricsAt[component] + p.need.Probe.Path, times: 1}}
		p.target = found
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.Scenario.Stretch(2*time.Second))
	defer cancel()
	find := p.findPods
	if p.need.Ref.IsKind("Service") {
		find = p.findService
	}
	switch found.members, err = find(ctx); {
	case err == nil:
		p.target = found
	case apierrors.IsNotFound(err), isVacancy(err):
		p.target = target{}
	case p.target.from != nil:
		return nil
	}
	return err
}

func (p *probe) namespace() string { return cmp.Or(p.need.Namespace, p.Vars["namespace"]) }

func (p *probe) urlOf(address string) string {
	return p.need.Probe.Scheme + "://" + net.JoinHostPort(address, fmt.Sprint(p.need.Probe.Port)) + p.need.Probe.Path
}

// findPods returns every replica. One that is on its way out counts only if there is no other.
func (p *probe) findPods(ctx context.Context) ([]member, error) {
	pods, err := p.Cluster.API().FindPods(ctx, p.need.Subject, p.Vars["namespace"])
	if err != nil {
		return nil, err
	}
	policies, err := p.readPolicies(ctx)
	if err != nil {
		return nil, err
	}
	family, err := p.familyToAsk(ctx)
	if err != nil {
		return nil, err
	}
	var staying, leaving []member
	for _, pod := range pods {
		switch phase := pod.Status.Phase; {
		case phase == corev1.PodSucceeded || phase == corev1.PodFailed:
			// It still shows its address, which another may have by now.
		case pod.DeletionTimestamp == nil:
			staying = append(staying, p.memberOf(pod, family, policies))
		default:
			leaving = append(leaving, p.memberOf(pod, family, policies))
		}
	}
	if len(staying) == 0 {
		staying = leaving
	}
	if !slices.ContainsFunc(staying, func(m member) bool { return m.problem == "" }) {
		return nil, fmt.Errorf("%w: pod %s is %s", errNoAddress, pods[0].Name, pods[0].Status.Phase)
	}
	return staying, nil
}

// familyToAsk is the first of a Service whose pods are asked, since its clients get only those addresses. For other
// pods it is empty.
func (p *probe) familyToAsk(ctx context.Context) (corev1.IPFamily, error) {
	if !p.need.Owner.IsKind("Service") {
		return "", nil
	}
	service, err := p.getService(ctx, p.need.Owner.Name)
	if err != nil || len(service.Spec.IPFamilies) == 0 {
		return "", err
	}
	return service.Spec.IPFamilies[0], nil
}

func (p *probe) getService(ctx context.Context, name string) (service corev1.Service, _ error) {
	if err := p.Cluster.API().Get(ctx, "/api/v1/namespaces/"+p.namespace()+"/services/"+name, &service); err != nil {
		return service, fmt.Errorf("getting service %s: %w", name, err)
	}
	return service, nil
}

// addressOf is empty if the pod has none of that family. With no family, it is the pod's first.
func addressOf(pod *corev1.Pod, family corev1.IPFamily) string {
	for _, address := range append([]corev1.PodIP{{IP: pod.Status.PodIP}}, pod.Status.PodIPs...) {
		if family == "" || strings.Contains(address.IP, ":") == (family == corev1.IPv6Protocol) {
			return address.IP
		}
	}
	return ""
}

func (p *probe) memberOf(pod *corev1.Pod, family corev1.IPFamily, policies policies) member {
	found, address := member{id: string(pod.UID), pod: pod.Name}, addressOf(pod, family)
	if address == "" {
		found.problem = fmt.Sprintf("%v: pod %s is %s", errNoAddress, pod.Name, pod.Status.Phase)
		return found
	}
	found.url, found.times = p.urlOf(address), 1
	found.bypassed = policies.bypassed(pod, intstr.FromInt(p.need.Probe.Port))
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		found.declared = found.declared || slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool {
			return int(port.ContainerPort) == p.need.Probe.Port
		})
	}
	return found
}

// A Service sends each request to any of its pods. With so many for each, a round misses a given pod once in 3,000
// times.
const requestsPerPod, maxRequests = 8, 128

func (p *probe) findService(ctx context.Context) ([]member, error) {
	name := p.need.Ref.Name
	service, err := p.getService(ctx, name)
	if err != nil {
		return nil, err
	}
	hasPort := func(port corev1.ServicePort) bool { return int(port.Port) == p.need.Probe.Port }
	switch ip := service.Spec.ClusterIP; {
	case ip == "" || ip == corev1.ClusterIPNone:
		return nil, fmt.Errorf("%w: service %s has no cluster IP; ask its pods with `pod: service/%[2]s`",
			errNoAddress, name)
	case !slices.ContainsFunc(service.Spec.Ports, hasPort):
		return nil, fmt.Errorf("%w: service %s has no port %d", errNoAddress, name, p.need.Probe.Port)
	}
	found := member{id: string(service.UID), url: p.urlOf(service.Spec.ClusterIP), times: 1, declared: true}
	pods, err := p.Cluster.API().FindPods(ctx, scenario.Subject{Owner: p.need.Ref}, p.namespace())
	if err != nil && !errors.Is(err, kube.ErrNoMatch) {
		return nil, err
	}
	policies, err := p.readPolicies(ctx)
	if err != nil {
		return nil, err
	}
	port := service.Spec.Ports[slices.IndexFunc(service.Spec.Ports, hasPort)].TargetPort
	var nodes []string
	for _, pod := range pods {
		nodes = append(nodes, pod.Spec.NodeName)
		if bypassed := policies.bypassed(pod, port); found.bypassed == nil || bypassed != nil && bypassed.Closed {
			found.bypassed = bypassed
		}
	}
	if len(pods) > 1 {
		found.times = min(maxRequests, requestsPerPod*len(pods))
		found.pinned = routingOf(service.Spec).Pins(nodes)
	}
	return []member{found}, nil
}

func routingOf(spec corev1.ServiceSpec) scenario.Routing {
	return scenario.Routing{
		SessionAffinity:       string(spec.SessionAffinity),
		InternalTrafficPolicy: string(*cmp.Or(spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicy))),
		TrafficDistribution:   *cmp.Or(spec.TrafficDistribution, new(string)),
	}
}
