package check

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// checkProbe takes the port as it was written, since the probe's has a default.
func (v validator) checkProbe(o scenario.Observation, port int) {
	key := o.Action()
	if path := o.Need().Probe.Path; !isURLPath(path) {
		v.Addf(o.LineOf(key+".path"), "%q is not a path; write it like /healthz", path)
	}
	if port < 0 || port > 65535 || port == 0 && o.Keys[key+".port"] != 0 {
		v.Addf(o.LineOf(key+".port"), "port must be from 1 to 65535")
	}
}

func isURLPath(text string) bool {
	_, err := url.ParseRequestURI(scenario.WithPlaceholders(text))
	return err == nil && strings.HasPrefix(text, "/")
}

func (v validator) checkHTTP(o scenario.Observation) {
	h := o.HTTP
	v.checkProbe(o, h.Port)
	switch {
	case (h.Service == "") == (h.Pod+h.Selector == ""):
		v.Addf(o.Line, "http needs one of service, pod and selector")
	case h.Service == "":
		v.checkPods(o.Line, "http", o.Need().Subject)
	case strings.Contains(h.Service, "*"):
		v.Addf(o.LineOf("http.service"), "%q must name one Service", h.Service)
	case !v.NeedsServices():
		v.Addf(o.LineOf("http.service"), "a Service answers only if kube-proxy runs; set `cluster: {services: true}`")
	}
	switch {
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
	v.checkProbe(o, o.Metric.Port)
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
