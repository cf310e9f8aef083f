package check

import (
	"path"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkTraffic(s scenario.Step, _ []scenario.Step) {
	switch t := s.Traffic; {
	case t.Path != "" && !isURLPath(t.Path):
		v.Addf(s.LineOf("traffic.path"), "%q is not a path; write it like /healthz", t.Path)
	case s.Keys["traffic.port"] != 0 && (t.Port < 1 || t.Port > 65535):
		v.Addf(s.LineOf("traffic.port"), "port must be from 1 to 65535")
	case t.Scheme != "" && t.Path == "":
		v.Addf(s.LineOf("traffic.scheme"), "scheme goes with a path; add one, like `path: /`")
	case !v.NeedsServices():
		v.Addf(s.LineOf("traffic"), "a Service answers only if kube-proxy runs; set `cluster: {services: true}`")
	}
}

func (v validator) checkTrafficMatch(o scenario.Observation) {
	match := o.Traffic
	if o.Absent || o.Ever || o.Count > 0 {
		v.Addf(o.Line, "traffic counts all requests so far, so absent, ever and count do not go with it; say it in cel")
	}
	if _, _, err := scenario.CompileTrafficCEL(scenario.WithPlaceholders(match.CEL)); err != nil {
		v.Addf(o.LineOf("traffic.cel"),
			"cel is not a valid condition over requests, failed, longestGap and answering: %v", err)
	}
	at := slices.IndexFunc(v.written, func(s scenario.Step) bool { return s.Name == match.Step })
	if at < 0 {
		return
	}
	step := v.written[at]
	if step.Traffic == nil {
		v.Addf(o.LineOf("traffic.step"), "the step on line %d sends no traffic; name one that does", step.Line)
		return
	}
	picked, _ := path.Match(step.Traffic.Subject().Ref.Name, match.Service) // the step's check reports a bad pattern
	if match.Service != "" && !picked && !scenario.HasVariable(match.Service+step.Traffic.Service) {
		v.Addf(o.LineOf("traffic.service"), "the step on line %d does not request %q", step.Line, match.Service)
	}
}
