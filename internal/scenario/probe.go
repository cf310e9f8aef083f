package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// HTTPMatch matches the answer to a GET from inside the cluster.
type HTTPMatch struct {
	Service   string   `yaml:"service" doc:"Asked at its cluster IP."`
	Pod       string   `yaml:"pod" doc:"NAME, or a workload such as deployment/NAME."`
	Selector  string   `yaml:"selector" doc:"Picks pods by their labels."`
	Namespace string   `yaml:"namespace"`
	Port      int      `yaml:"port" doc:"Default: 80."`
	Path      string   `yaml:"path" doc:"Default: /."`
	Scheme    string   `yaml:"scheme" enum:"http,https" doc:"The certificate is not checked."`
	Status    int      `yaml:"status"`
	Body      string   `yaml:"body" pattern:"true" doc:"An unanchored RE2 expression."`
	Error     string   `yaml:"error" pattern:"true" doc:"Matches the error of a request that got no answer, such as refused or timeout."`
	Timeout   Duration `yaml:"timeout" doc:"A request that takes longer has the error timeout. Default: 30s, or the scenario's timeout if that is longer."`
}

// MetricMatch matches the series of a Prometheus metric.
type MetricMatch struct {
	Of        string            `yaml:"of" required:"true" doc:"A component, pod/NAME, a workload such as deployment/NAME, or pod with a selector."`
	Selector  string            `yaml:"selector" doc:"Picks pods by their labels."`
	Namespace string            `yaml:"namespace"`
	Node      string            `yaml:"node" doc:"For kubelet and kube-proxy, and for any component with three control-plane nodes. Default: the first worker, or the only node."`
	Port      int               `yaml:"port" doc:"For a pod."`
	Path      string            `yaml:"path" doc:"Default: /metrics."`
	Scheme    string            `yaml:"scheme" enum:"http,https" doc:"For a pod. The certificate is not checked."`
	Name      string            `yaml:"name" required:"true" doc:"As it is printed, with any _total, _count or _bucket."`
	Labels    map[string]string `yaml:"labels" doc:"A series must have these."`
	CEL       string            `yaml:"cel" doc:"An expression over value and labels. Without one, the series must exist."`
}

// KubeProxy is the component that runs only in a cluster with Services.
const KubeProxy = "kube-proxy"

// MetricComponents are the components that have metrics.
var MetricComponents = []string{"kubelet", "apiserver", "controller-manager", "scheduler", "etcd", KubeProxy}

// Probe is what is asked again and again of a Need's Service or pod, or of a component.
type Probe struct {
	Component    string
	Scheme, Path string
	Port         int
	// Metric is the name of the series to keep.
	Metric string
	// Timeout is 0 unless a line sets it.
	Timeout Duration
}

func httpNeed(o Observation) Need {
	h := o.HTTP
	target := podSubject(h.Pod, h.Selector, h.Namespace)
	if h.Service != "" {
		target = Subject{Ref: Ref{Kind: "service", Name: nameOf(h.Service, "Service")}, Namespace: h.Namespace}
	}
	probe := Probe{
		Scheme: cmp.Or(h.Scheme, "http"), Port: cmp.Or(h.Port, 80), Path: cmp.Or(h.Path, "/"), Timeout: h.Timeout,
	}
	return Need{Source: Probes, Subject: target, Probe: probe, Pattern: cmp.Or(h.Body, h.Error)}
}

func metricNeed(o Observation) Need {
	m := o.Metric
	need := Need{Source: Probes, Probe: Probe{Path: cmp.Or(m.Path, "/metrics"), Metric: m.Name}}
	if slices.Contains(MetricComponents, m.Of) {
		need.Probe.Component, need.Machine = m.Of, m.Node
		return need
	}
	need.Probe.Scheme, need.Probe.Port = cmp.Or(m.Scheme, "http"), m.Port
	if strings.Contains(m.Of, "/") {
		need.Subject = podSubject(m.Of, m.Selector, m.Namespace)
	} else {
		need.Subject = podSubject("", m.Selector, m.Namespace)
	}
	return need
}

// ProbeName tells a probe from all others, in a timeline and for a person.
func (n Need) ProbeName() string {
	p := n.Probe
	name := fmt.Sprintf("%s %s on %s, port %d", p.Scheme, p.Path, n.Subject, p.Port)
	if p.Component != "" {
		name = strings.TrimSuffix(fmt.Sprintf("%s of the %s on %s", p.Path, p.Component, n.Machine), " on ")
	}
	if p.Timeout > 0 {
		name += ", within " + p.Timeout.String()
	}
	if p.Metric != "" {
		return p.Metric + " in " + name
	}
	return name
}
