package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// faultRule is what can be wrong with one kind of fault.
type faultRule struct {
	// forms lists the targets that it takes; one that ends in a slash takes a name. None means a path on the node.
	forms []string
	// momentary, if set, says for which targets it ends by itself.
	momentary func(target string) bool
	// mistake, if set, says what else is wrong with it.
	mistake func(scenario.Fault) string
}

var (
	machines   = []string{"node", "node/"}
	peers      = slices.Concat([]string{"sidecar/", "node/", "apiserver"}, scenario.PodForms)
	apiClients = []string{
		"kubelet", "controller-manager", "scheduler", scenario.KubeProxy, "pod/", "deployment/", "statefulset/",
		"daemonset/", "job/",
	}
)

func always(string) bool { return true }

// faultRules has a row for each kind of fault.
var faultRules = map[string]faultRule{
	"stop":    {forms: slices.Concat(scenario.Components, []string{"sidecar/"})},
	"restart": {forms: scenario.Components, momentary: always},
	"kill": {
		forms: slices.Concat(scenario.Components, machines, scenario.PodForms),
		momentary: func(target string) bool {
			return slices.Contains(scenario.Components, target) || scenario.IsPods(target)
		},
	},
	"pause":   {forms: slices.Concat(machines, []string{"sidecar/"})},
	"reboot":  {forms: machines, momentary: always},
	"kubelet": {forms: []string{"kubelet"}, mistake: kubeletMistake},
	"write":   {},
	"remove":  {},
	"fill":    {mistake: fillMistake},
	"drop":    {forms: peers, mistake: trafficMistake},
	"reject":  {forms: peers, mistake: trafficMistake},
	"lose":    {forms: peers, mistake: trafficMistake},
	"limit":   {forms: peers, mistake: trafficMistake},
	"delay":   {forms: peers, mistake: trafficMistake},
	"dns":     {forms: []string{"dns"}, mistake: dnsMistake},
	"drain":   {forms: machines},
	"stress":  {forms: scenario.PodForms, mistake: stressMistake},
	"io":      {mistake: ioMistake},
	"api":     {forms: apiClients, mistake: apiMistake},
	"clock":   {forms: []string{"clock"}},
	"csi":     {forms: []string{scenario.CSI}, mistake: csiMistake},

	"shutdown": {forms: machines},
}

func (v validator) checkFaultStep(s scenario.Step, earlier []scenario.Step) {
	v.checkFault(*s.Fault)
	if c := s.Fault.CSI; c != nil && c.Times == 0 && s.Fault.Keys["csi.times"] != 0 {
		v.Addf(s.Fault.LineOf("csi.times"), "times must be 1 or more; leave it out to hit every call")
	}
	if a := s.Fault.API; a != nil {
		v.checkStepName(s.Fault.LineOf("api"), a.ViewFrom, earlier[:len(earlier)-1])
	}
}

func (v validator) checkFault(f scenario.Fault) {
	verb, target := f.Action()
	kind, line := faultRules[verb], f.LineOf(verb)
	v.checkFaultNode(f)
	if kind.forms != nil {
		v.checkTarget(line, verb, target, kind.forms...)
	} else if !path.IsAbs(target) && !strings.HasPrefix(target, "((") {
		v.Addf(line, "%q must be an absolute path on the node", target)
	}
	if t := f.Traffic(); t != nil && t.From != "" {
		v.checkTarget(line, "from", t.From, append([]string{"node/"}, scenario.PodForms...)...)
	}
	if f.OnProxy() && !v.NeedsServices() {
		v.Addf(line, "kube-proxy does not run with `services: false`; remove that")
	}
	if f.CSI != nil && !v.Cluster.Has(scenario.CSI) {
		v.Addf(line, "the fault is on relapse's CSI driver; add `cluster: {addons: [csi]}`")
	}
	if on, set := v.Cluster.FeatureGates["GracefulNodeShutdown"]; f.Shutdown != "" && set && !on {
		v.Addf(line, "the feature gate GracefulNodeShutdown is off, so no kubelet takes part; use `kill: %s`", target)
	}
	if f.Shutdown != "" && v.Cluster.ZeroesGracePeriod() {
		v.Addf(line, "shutdownGracePeriod is 0, so no kubelet takes part; remove it, or use `kill: %s`", target)
	}
	if node := f.NodeOf(target, v.Cluster); f.Traffic() == nil && f.Node != "" && node != "" && node != f.Node {
		v.Addf(f.LineOf("node"), "the fault names both %s and node/%s; remove node", target, f.Node)
	}
	if f.Namespace != "" && !f.NamesPods() {
		v.Addf(f.LineOf("namespace"), "namespace is for a fault on pods or Services; remove it")
	}
	if f.For > 0 && kind.momentary != nil && kind.momentary(target) {
		v.Addf(f.LineOf("for"), "%s %s ends by itself and takes no `for`; use stop to keep a component down", verb,
			target)
	}
	if kind.mistake != nil && kind.mistake(f) != "" {
		v.Addf(line, "%s", kind.mistake(f))
	}
}

func trafficMistake(f scenario.Fault) string {
	switch t := f.Traffic(); {
	case (f.Lose != nil) != (t.Percent != 0), t.Percent < 0, t.Percent > 100:
		return "lose, and no other fault, takes a percent above 0 and up to 100"
	case (f.Limit != nil) != (t.Rate != ""), f.Limit != nil && t.BitsPerSecond() == 0:
		return "limit, and no other fault, takes a rate such as 500kbit or 10mbit"
	case (f.Delay != nil) != (t.Latency != 0), t.Jitter > t.Latency:
		return "delay, and no other fault, takes a latency such as 300ms, and a jitter that is not above it"
	case t.From != "" && f.Node != "":
		return "from and node both say where the traffic starts; remove node"
	case t.From == t.To && strings.HasPrefix(t.To, "pod/") && !strings.Contains(t.To, "*"):
		return "from and to are the same pod; name another"
	}
	return ""
}

func kubeletMistake(f scenario.Fault) string {
	if f.Kubelet.Config.Node() == nil && len(f.Kubelet.Flags) == 0 {
		return "kubelet needs config or flags"
	}
	return ""
}

func fillMistake(f scenario.Fault) string {
	if f.Fill.Bytes() == 0 {
		return fmt.Sprintf("%q is not a size from 4Ki to 1Gi; write it like 16Mi", f.Fill.Size)
	}
	return ""
}

func stressMistake(f scenario.Fault) string {
	switch s := f.Stress; {
	case s.Bytes() < 0:
		return fmt.Sprintf("%q is not a size from 1Mi to 2Gi; write it like 64Mi", s.Memory)
	case s.CPU < 0 || s.CPU > 8 || s.CPU == 0 && s.Memory == "":
		return "stress needs memory, or a cpu from 1 to 8"
	}
	return ""
}

var dnsPattern = regexp.MustCompile(`^[\w*.-]+$`)

func dnsMistake(f scenario.Fault) string {
	if !dnsPattern.MatchString(scenario.WithPlaceholders(f.DNS.Name)) || strings.HasPrefix(f.DNS.Name, ".") {
		return fmt.Sprintf("%q is not a DNS name; write it like db or *.shop, where * matches anything", f.DNS.Name)
	}
	return ""
}

// ownFolders are what a node runs on, and what it shares with the host's kernel.
var ownFolders = regexp.MustCompile(`^/((proc|sys|dev|relapse)(/.*)?|run|usr|bin|lib|sbin|etc|var|var/lib)?$`)

func ioMistake(f scenario.Fault) string {
	switch {
	case f.IO.Error == "" && f.IO.Latency == 0:
		return "io needs error or latency"
	case ownFolders.MatchString(path.Clean(f.IO.Path)):
		return f.IO.Path + " is the node's own; name the folder of a volume, such as /data"
	}
	return ""
}

func csiMistake(f scenario.Fault) string {
	switch c := f.CSI; {
	case c.After < 0 || c.Times < 0:
		return "after and times cannot be negative"
	case f.Node != "" && !c.OnNodes():
		return c.Call + " goes to the driver's controller, and to no node; remove node"
	}
	return ""
}

var resourceName = regexp.MustCompile(`^([a-z0-9*]+s|[a-z0-9]*\*)(/[a-z*]+)?$`)

func apiMistake(f scenario.Fault) string {
	a := f.API
	_, badName := path.Match(a.Name, "")
	switch reads := slices.Contains([]string{"get", "list", "watch"}, a.Verb); {
	case a.Error != 0 && (a.Error < 400 || a.Error > 599):
		return "error must be an HTTP status from 400 to 599"
	case a.After < 0 || a.Times < 0:
		return "after and times cannot be negative"
	case a.Resource != "" && !resourceName.MatchString(scenario.WithPlaceholders(a.Resource)) &&
		!scenario.HasVariable(a.Resource):
		return fmt.Sprintf("%q is not a resource; write it as a role does, like pods or pods/status", a.Resource)
	case badName != nil, a.Name != "" && slices.Contains([]string{"create", "list", "watch"}, a.Verb) &&
		!strings.Contains(a.Resource, "/"):
		return "name must be a name like web or web-*, and goes with get, update, patch and delete"
	case a.Stale && a.Verb != "" && a.Verb != "watch":
		return "stale holds back watches; remove verb"
	case (a.LoseReply || a.Crash) && reads:
		return "loseReply and crash go with a write; use create, update, patch or delete"
	case (a.Crash || a.ViewFrom != "") && a.Client == scenario.KubeProxy:
		return "crash and viewFrom cannot take kube-proxy"
	case (a.ViewFrom != "" || a.MissChanges) && (a.Verb+a.Name != "" || a.After+a.Times > 0):
		return "viewFrom and missChanges are about all that the client sees of a resource; remove verb, name, " +
			"after and times"
	case a.ViewFrom != "" && (a.Resource == "" || strings.ContainsAny(a.Resource, "*/")):
		return "viewFrom needs one resource, such as pods"
	case a.MissChanges && f.For == 0:
		return "missChanges brings the last state when it ends; add a `for`"
	}
	return ""
}
