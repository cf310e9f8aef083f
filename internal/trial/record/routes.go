package record

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// route is how one port of a Service is requested.
type route struct {
	protocol.Route
	service string
	port    int
	// pods counts those behind it.
	pods     int
	bypassed *timeline.Bypassed
	shutOut  []string
}

func (r route) request() string {
	if r.Scheme == "" {
		return "TCP"
	}
	return "GET " + r.Path
}

// findRoutes reads the Services, pods and policies as they are now.
func (t *traffic) findRoutes(ctx context.Context) ([]route, error) {
	api := t.Cluster.API()
	services, err := api.Typed.CoreV1().Services(t.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the Services: %w", err)
	}
	pods, err := api.ListPods(ctx, t.namespace)
	if err != nil {
		return nil, err
	}
	guards := policies{pods: pods}
	if t.Cluster.Info().NetworkPolicies {
		all, err := api.Typed.NetworkingV1().NetworkPolicies(t.namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing NetworkPolicies: %w", err)
		}
		guards.all = all.Items
	}
	var routes []route
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if t.wants(service, port) {
				routes = append(routes, routeOf(t.spec, service, port, guards))
			}
		}
	}
	return routes, nil
}

// wants leaves out, of what a pattern picks, the cluster's own Services and what another step asks for by name.
func (t *traffic) wants(service corev1.Service, port corev1.ServicePort) bool {
	picks := func(spec scenario.SendTraffic) bool {
		matches, _ := path.Match(spec.Subject().Ref.Name, service.Name) // checked on loading
		return matches && cmp.Or(spec.Namespace, t.Vars["namespace"]) == t.namespace &&
			(spec.Port == 0 || spec.Port == int(port.Port))
	}
	if !picks(t.spec) || port.Protocol != corev1.ProtocolTCP || service.Spec.Type == corev1.ServiceTypeExternalName {
		return false
	}
	if !strings.Contains(t.spec.Service, "*") {
		return true
	}
	named := slices.ContainsFunc(t.Scenario.Steps, func(step scenario.Step) bool {
		return step.Traffic != nil && !strings.Contains(step.Traffic.Service, "*") &&
			picks(*scenario.Filled(step, t.Vars).Traffic)
	})
	return !named && service.Name != "kubernetes" && service.Name != "kube-dns"
}

func routeOf(spec scenario.SendTraffic, service corev1.Service, port corev1.ServicePort, guards policies) route {
	behind := slices.DeleteFunc(slices.Clone(guards.pods), func(pod corev1.Pod) bool {
		picked := labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		return len(service.Spec.Selector) == 0 || !picked || ended
	})
	found := route{service: service.Name, port: int(port.Port)}
	found.ID = fmt.Sprint(service.Name, ":", port.Port)
	host, number := service.Spec.ClusterIP, port.Port
	if host == corev1.ClusterIPNone { // its clients look it up, and go to a pod's own port
		host = service.Name + "." + service.Namespace + ".svc.cluster.local."
		if len(behind) > 0 {
			number = cmp.Or(numberOf(port.TargetPort, &behind[0]), number)
		}
	}
	found.Address = net.JoinHostPort(host, fmt.Sprint(number))
	for _, pod := range behind {
		if pod.DeletionTimestamp == nil {
			found.pods++
		}
		if bypassed := guards.bypassed(&pod, port.TargetPort); found.bypassed == nil || bypassed != nil &&
			bypassed.Closed {
			found.bypassed = bypassed
		}
	}
	if found.bypassed != nil {
		found.shutOut = guards.shutOut(behind, port.TargetPort)
	}
	if spec.Path != "" {
		found.Scheme, found.Path = cmp.Or(spec.Scheme, schemeOf(port)), spec.Path
	} else if get := commonReadiness(behind, port); get != nil {
		found.Scheme = strings.ToLower(string(get.Scheme))
		found.Path, found.Headers = "/"+strings.TrimPrefix(get.Path, "/"), map[string]string{}
		for _, header := range get.HTTPHeaders {
			found.Headers[header.Name] = header.Value
		}
	}
	return found
}

func schemeOf(port corev1.ServicePort) string {
	if port.Port == 443 || strings.HasPrefix(port.Name, "https") || port.AppProtocol != nil &&
		*port.AppProtocol == "https" {
		return "https"
	}
	return "http"
}

// commonReadiness is the GET that each pod answers behind a port. There is none while a rollout changes it.
func commonReadiness(pods []corev1.Pod, port corev1.ServicePort) (common *corev1.HTTPGetAction) {
	for _, pod := range pods {
		get := readinessAt(&pod, numberOf(port.TargetPort, &pod))
		if get == nil || common != nil && !reflect.DeepEqual(get, common) {
			return nil
		}
		common = get
	}
	return common
}

func readinessAt(pod *corev1.Pod, port int32) *corev1.HTTPGetAction {
	for _, container := range pod.Spec.Containers {
		probe := container.ReadinessProbe
		if probe != nil && probe.HTTPGet != nil && probe.HTTPGet.Host == "" &&
			numberOf(probe.HTTPGet.Port, pod) == port {
			return probe.HTTPGet
		}
	}
	return nil
}
