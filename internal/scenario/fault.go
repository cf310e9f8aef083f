package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// CoreComponents are the processes that every cluster has.
var CoreComponents = []string{"kubelet", "runtime", "apiserver", "controller-manager", "scheduler", "etcd"}

// ControlPlaneComponents are those that only a control-plane node has.
var ControlPlaneComponents = CoreComponents[2:]

// ElectedComponents are those of which one leads, if there are several.
var ElectedComponents = CoreComponents[3:]

// Leader stands for the node on which a fault's component leads.
const Leader = "leader"

// Components are the processes that a fault can stop and a scenario can break.
var Components = append(slices.Clone(CoreComponents), KubeProxy)

// Fault is one injected fault.
type Fault struct {
	Stop    string         `yaml:"stop" action:"true" doc:"A component or sidecar/NAME."`
	Restart string         `yaml:"restart" action:"true" doc:"A component."`
	Kill    string         `yaml:"kill" action:"true" doc:"A component or a pod's processes, which then come back by themselves, or node or node/NAME, which stays down."`
	Pause   string         `yaml:"pause" action:"true" doc:"node, node/NAME or sidecar/NAME."`
	Reboot  string         `yaml:"reboot" action:"true" doc:"node or node/NAME."`
	Kubelet *KubeletChange `yaml:"kubelet" action:"true" doc:"Changes the kubelet's settings and restarts it."`
	Write   *File          `yaml:"write" action:"true" doc:"Writes a file on a node."`
	Remove  string         `yaml:"remove" action:"true" doc:"Removes a file on a node."`
	Drop    *Traffic       `yaml:"drop" action:"true" doc:"Drops packets silently."`
	Reject  *Traffic       `yaml:"reject" action:"true" doc:"Refuses connections."`
	Lose    *Traffic       `yaml:"lose" action:"true" doc:"Drops a share of the packets."`
	Limit   *Traffic       `yaml:"limit" action:"true" doc:"Limits the bandwidth."`
	Delay   *Traffic       `yaml:"delay" action:"true" doc:"Makes each round trip take longer."`
	DNS     *DNSFault      `yaml:"dns" action:"true" doc:"Gives pods a wrong answer for some names."`
	Drain   string         `yaml:"drain" action:"true" doc:"node or node/NAME, which is uncordoned when the fault is undone."`
	Stress  *Stress        `yaml:"stress" action:"true" doc:"Uses processors or memory inside a container's cgroup."`
	IO      *IOFault       `yaml:"io" action:"true" doc:"Makes reads and writes under a folder of the node fail, or wait."`
	API     *APIFault      `yaml:"api" action:"true" doc:"Disturbs one client's requests to the API server."`
	Fill    *Fill          `yaml:"fill" action:"true" doc:"Puts a folder on a small filesystem, and fills that."`
	Clock   *ClockFault    `yaml:"clock" action:"true" doc:"Sets a node's wall clock wrong, for its pods too."`
	CSI     *CSIFault      `yaml:"csi" action:"true" doc:"Makes calls to the CSI driver fail, wait or lose their replies."`

	Shutdown string `yaml:"shutdown" action:"true" doc:"node or node/NAME. It is powered off through logind, so its kubelet ends the pods first."`

	Node      string   `yaml:"node" doc:"Where it acts. Default: the first worker, or the only node. For dns, csi and kube-proxy, every node. With three control-plane nodes, also leader."`
	Namespace string   `yaml:"namespace" doc:"That of the pods and Services that it names."`
	For       Duration `yaml:"for" doc:"Undoes the fault after this long, while the steps go on. Default: at the end of the run."`
	Position
}

// KubeletChange changes a running kubelet.
type KubeletChange struct {
	Config Document `yaml:"config" doc:"Merged into its KubeletConfiguration."`
	Flags  []string `yaml:"flags" doc:"Added to its command line."`
}

// File is a file on a node.
type File struct {
	Path    string `yaml:"path" required:"true"`
	Content string `yaml:"content"`
}

// Traffic is what passes, in both directions, between two ends.
type Traffic struct {
	From    string   `yaml:"from" doc:"node/NAME, pod/NAME, service/NAME or a workload such as deployment/NAME. Default: the fault's node, with its pods."`
	To      string   `yaml:"to" required:"true" doc:"Any of those, sidecar/NAME or apiserver."`
	Latency Duration `yaml:"latency" doc:"For delay."`
	Jitter  Duration `yaml:"jitter" doc:"For delay: the latency varies by up to so much, either way."`
	Percent float64  `yaml:"percent" doc:"For lose."`
	Rate    string   `yaml:"rate" doc:"For limit, such as 500kbit or 10mbit."`
}

// Fill is a folder to fill.
type Fill struct {
	Path string `yaml:"path" required:"true"`
	Size string `yaml:"size" doc:"The filesystem's size, at most 1Gi since it is memory. Default: 16Mi."`
}

// faultKind is what the format knows about one kind of fault.
type faultKind struct {
	// target points at what the fault acts on.
	target func(*Fault) *string
	// describe replaces the verb and the target.
	describe func(Fault) string
}

// faultKinds has a row for each key of Fault that is an action.
var faultKinds = map[string]faultKind{
	"stop":    {target: func(f *Fault) *string { return &f.Stop }},
	"restart": {target: func(f *Fault) *string { return &f.Restart }},
	"kill":    {target: func(f *Fault) *string { return &f.Kill }},
	"pause":   {target: func(f *Fault) *string { return &f.Pause }},
	"reboot":  {target: func(f *Fault) *string { return &f.Reboot }},
	"kubelet": {
		target:   func(*Fault) *string { return new("kubelet") },
		describe: func(Fault) string { return "reconfigure the kubelet" },
	},
	"write":  {target: func(f *Fault) *string { return &f.Write.Path }},
	"remove": {target: func(f *Fault) *string { return &f.Remove }},
	"fill":   {target: func(f *Fault) *string { return &f.Fill.Path }},
	"drop":   trafficKind("drop traffic"),
	"reject": trafficKind("reject traffic"),
	"lose":   trafficKind("lose"),
	"limit":  trafficKind("limit traffic"),
	"delay":  trafficKind("delay traffic"),
	"dns": {
		target:   func(*Fault) *string { return new("dns") },
		describe: func(f Fault) string { return fmt.Sprintf("answer DNS for %s with %s", f.DNS.Name, f.DNS.Answer) },
	},
	"drain":  {target: func(f *Fault) *string { return &f.Drain }},
	"stress": {target: func(f *Fault) *string { return &f.Stress.In }, describe: describeStress},
	"io":     {target: func(f *Fault) *string { return &f.IO.Path }, describe: describeIO},
	"api":    {target: func(f *Fault) *string { return &f.API.Client }, describe: describeAPI},
	"clock":  {target: func(*Fault) *string { return new("clock") }, describe: describeClock},
	"csi":    {target: func(*Fault) *string { return new(CSI) }, describe: describeCSI},

	"shutdown": {target: func(f *Fault) *string { return &f.Shutdown }},
}

func trafficKind(verb string) faultKind {
	describe := func(f Fault) string {
		t := f.Traffic()
		ends := "to " + t.To
		if t.From != "" {
			ends = "from " + t.From + " " + ends
		}
		switch {
		case t.Percent != 0:
			return fmt.Sprintf("%s %g%% of traffic %s", verb, t.Percent, ends)
		case t.Rate != "":
			return fmt.Sprintf("%s %s at %s", verb, ends, t.Rate)
		case t.Latency > 0:
			return strings.TrimSuffix(fmt.Sprintf("%s %s by %s ± %s", verb, ends, t.Latency, t.Jitter), " ± 0s")
		}
		return verb + " " + ends
	}
	target := func(f *Fault) *string { return &f.Traffic().To }
	return faultKind{target: target, describe: describe}
}

var bitRate = regexp.MustCompile(`^([1-9]\d{0,8})([kmg])bit$`)

// BitsPerSecond is the rate, or 0 if that is not valid.
func (t Traffic) BitsPerSecond() int64 {
	parts := bitRate.FindStringSubmatch(t.Rate)
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseInt(parts[1], 10, 64) // it has at most nine digits
	return number * map[string]int64{"k": 1e3, "m": 1e6, "g": 1e9}[parts[2]]
}

// FaultActions lists the kinds of fault.
func FaultActions() []string { return ActionKeys(reflect.TypeFor[Fault]()) }

func (f *Fault) target() *string { return faultKinds[ActionsOf(*f)[0]].target(f) }

// Action is the key that says what the fault does, and what it does it to.
func (f Fault) Action() (verb, target string) { return ActionsOf(f)[0], *f.target() }

// NodeOf is the node that a target of the fault is, or is empty.
func (f Fault) NodeOf(target string, cluster Cluster) string {
	kind, name, _ := strings.Cut(target, "/")
	if kind != "node" {
		return ""
	}
	return cmp.Or(name, f.Node, cluster.DefaultNode())
}

// OnProxy says whether it ends kube-proxy's process.
func (f Fault) OnProxy() bool { return f.Ends() == KubeProxy }

// Ends is what it stops, restarts or kills, or is empty.
func (f Fault) Ends() string { return cmp.Or(f.Stop, f.Restart, f.Kill) }

// DisturbsProxy says whether a fault ends kube-proxy's process.
func (s *Scenario) DisturbsProxy() bool { return s.hasFault(Fault.OnProxy) }

// ShutsDown says whether a fault shuts a node down gracefully.
func (s *Scenario) ShutsDown() bool {
	return s.hasFault(func(f Fault) bool { return f.Shutdown != "" })
}

func (s *Scenario) hasFault(such func(Fault) bool) bool {
	return slices.ContainsFunc(s.AllSteps(), func(step Step) bool { return step.Fault != nil && such(*step.Fault) })
}

// Traffic returns the subject of a network fault, or nil.
func (f Fault) Traffic() *Traffic { return cmp.Or(f.Drop, f.Reject, f.Lose, f.Limit, f.Delay) }

func (f Fault) String() string {
	verb, target := f.Action()
	text := verb + " " + target
	if describe := faultKinds[verb].describe; describe != nil {
		text = describe(f)
	}
	if f.Node != "" {
		text += " on " + f.Node
	}
	if f.For > 0 {
		text += " for " + f.For.String()
	}
	return text
}

// Bytes is the size of the filesystem, or 0 if that is not valid.
func (f Fill) Bytes() int64 {
	if f.Size == "" {
		return 16 << 20
	}
	size, err := resource.ParseQuantity(f.Size)
	if err != nil || size.Value() < 4<<10 || size.Value() > 1<<30 {
		return 0
	}
	return size.Value()
}
