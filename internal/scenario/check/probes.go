package check

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkProbe(o scenario.Observation) {
	key, probe := o.Action(), o.Need().Probe
	if _, err := url.ParseRequestURI(scenario.WithPlaceholders(probe.Path)); err != nil ||
		!strings.HasPrefix(probe.Path, "/") {
		v.Addf(o.LineOf(key+".path"), "%q is not a path; write it like /healthz", probe.Path)
	}
	written := o.Keys[key+".port"] != 0
	if probe.Port < 0 || probe.Port > 65535 || written && portWritten(o) == 0 {
		v.Addf(o.LineOf(key+".port"), "port must be from 1 to 65535")
	}
}

func portWritten(o scenario.Observation) int {
	if o.HTTP != nil {
		return o.HTTP.Port
	}
	return o.Metric.Port
}

func (v validator) checkHTTP(o scenario.Observation) {
	v.checkProbe(o)
	switch h := o.HTTP; {
	case (h.Service == "") == (h.Pod+h.Selector == ""):
		v.Addf(o.Line, "http needs one of service, pod and selector")
	case h.Service == "":
		v.checkPods(o.Line, "http", o.Need().Subject)
	case strings.Contains(h.Service, "*"):
		v.Addf(o.LineOf("http.service"), "%q must name one Service", h.Service)
	case !v.NeedsServices():
		v.Addf(o.LineOf("http.service"), "a Service answers only if kube-proxy runs; set `cluster: {services: true}`")
	}
	switch h := o.HTTP; {
	case o.Keys["http.status"] != 0 && (h.Status < 100 || h.Status > 599):
		v.Addf(o.LineOf("http.status"),
			"status must be from 100 to 599; for a request that gets no answer, use `error`")
	case h.Error != "" && (h.Status != 0 || h.Body != ""):
		v.Addf(o.LineOf("http.error"), "a request with an error has no status or body; give each a line of its own")
	case o.Count > 0 && h.Service != "":
		v.Addf(o.LineOf("count"),
			"a Service does not say which pod has answered; to count pods, write `pod: service/%s`", o.Need().Ref.Name)
	}
}

var metricName = regexp.MustCompile(`^[A-Za-z_:][\w:]*$`)

func (v validator) checkMetric(o scenario.Observation) {
	v.checkProbe(o)
	v.checkMetricSource(o)
	if !metricName.MatchString(o.Metric.Name) && !scenario.HasVariable(o.Metric.Name) {
		v.Addf(o.LineOf("metric.name"),
			"%q is not the name of a metric; write it like apiserver_request_total, and its labels under `labels`",
			o.Metric.Name)
	}
	if o.Metric.CEL == "" {
		return
	}
	if _, err := scenario.CompileMetricCEL(scenario.WithPlaceholders(o.Metric.CEL)); err != nil {
		v.Addf(o.LineOf("metric.cel"), "cel is not a valid condition over value and labels: %v", err)
	}
}

func (v validator) checkMetricSource(o scenario.Observation) {
	m, need, line := o.Metric, o.Need(), o.LineOf("metric.of")
	v.checkInstance(o.LineOf("metric.node"), need.Probe.Component, m.Node, "`node: control-plane2`")
	switch component := need.Probe.Component; {
	case m.Node != "" && component != "kubelet" && component != scenario.KubeProxy &&
		(component == "" || !v.Cluster.Balanced()):
		v.Addf(o.LineOf("metric.node"), "node goes only with kubelet and kube-proxy")
	case component == scenario.KubeProxy && !v.NeedsServices():
		v.Addf(line, "kube-proxy does not run with `services: false`; remove that")
	case component != "":
		if m.Port != 0 || m.Scheme+m.Selector+m.Namespace != "" {
			v.Addf(line, "port, scheme, selector and namespace are for a pod, not for the %s; remove them", component)
		}
	case !strings.Contains(m.Of, "/") && !scenario.ParseRef(m.Of).IsKind("Pod"):
		v.checkTarget(line, "of", m.Of, slices.Concat(scenario.MetricComponents, []string{"pod/", "deployment/"})...)
	case m.Port == 0:
		v.Addf(line, "the metrics of a pod need a port, like `port: 8080`")
	default:
		v.checkPods(line, "metric", need.Subject)
	}
}
