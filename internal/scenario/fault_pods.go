package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
)

// DNSFault gives pods a wrong answer for some names.
type DNSFault struct {
	Name   string `yaml:"name" required:"true" doc:"The name, with or without its search domain; * matches anything."`
	Answer string `yaml:"answer" required:"true" enum:"nxdomain,servfail,timeout"`
}

// Stress uses processors or memory inside a container's cgroup.
type Stress struct {
	In        string `yaml:"in" required:"true" doc:"pod/NAME, or a workload such as deployment/NAME."`
	Container string `yaml:"container" doc:"For a pod with several. Default: the one that kubectl takes."`
	CPU       int    `yaml:"cpu" doc:"How many threads spin, at most 8."`
	Memory    string `yaml:"memory" doc:"How much is held, at most 2Gi."`
}

// IOFault makes reads and writes under a folder of a node fail, or wait.
type IOFault struct {
	Path    string   `yaml:"path" required:"true"`
	Error   string   `yaml:"error" enum:"EIO,EACCES,ENOSPC,EDQUOT,EROFS" doc:"The last three hit only writes."`
	Latency Duration `yaml:"latency" doc:"Added to each read and write."`
}

// APIFault disturbs one client's requests to the API server.
type APIFault struct {
	Client   string `yaml:"client" required:"true" doc:"kubelet, controller-manager, scheduler, kube-proxy, pod/NAME or a workload such as deployment/NAME."`
	Verb     string `yaml:"verb" enum:"get,list,watch,create,update,patch,delete,deletecollection" doc:"Default: any."`
	Resource string `yaml:"resource" doc:"As in a role, such as pods or pods/status. Default: any."`
	Name     string `yaml:"name" doc:"The object's, where the request's path has one; * matches anything."`
	Times    int    `yaml:"times" doc:"At most so many are hit. Default: all, or one for crash."`
	After    int    `yaml:"after" doc:"So many matching requests are let through first."`

	Error     int      `yaml:"error" action:"true" doc:"The HTTP status that the client gets. The request does not happen."`
	Latency   Duration `yaml:"latency" action:"true"`
	LoseReply bool     `yaml:"loseReply" action:"true" doc:"The write happens, and the client sees a timeout."`
	Stale     bool     `yaml:"stale" action:"true" doc:"The client's watches are held back."`
	Crash     bool     `yaml:"crash" action:"true" doc:"The client is killed right after the write."`

	ViewFrom    string `yaml:"viewFrom" action:"true" doc:"A step. The client is restarted, and lists and watches the resource as that step left it."`
	MissChanges bool   `yaml:"missChanges" action:"true" doc:"The client's watches are held back, and then bring only the last state of each object."`
}

// PodForms are the targets that mean pods.
var PodForms = []string{"pod/", "deployment/", "statefulset/", "daemonset/", "job/", "service/"}

// IsPods says whether a fault's target means pods.
func IsPods(target string) bool {
	return slices.ContainsFunc(PodForms, func(form string) bool { return strings.HasPrefix(target, form) })
}

// Pods is the pods that one of the fault's targets means.
func (f Fault) Pods(target string) Subject { return podSubject(target, "", f.Namespace) }

// NamesPods says whether one of the fault's targets means pods.
func (f Fault) NamesPods() bool {
	return slices.ContainsFunc(f.targets(), func(target *string) bool { return IsPods(*target) })
}

func (f *Fault) targets() []*string {
	if t := f.Traffic(); t != nil {
		return []*string{&t.To, &t.From}
	}
	return []*string{f.target()}
}

func faultScope(s Step) scope {
	f := s.Fault
	found := scope{beyond: "a fault", machine: true, opaque: f.Write != nil, services: f.DNS != nil || f.OnProxy()}
	for _, target := range f.targets() {
		if IsPods(*target) {
			found.objects = append(found.objects, f.Pods(*target))
		}
	}
	return found
}

// TracesAPI says whether requests go through relapse's proxy.
func (s *Scenario) TracesAPI() bool {
	return s.Cluster.RecordWrites || len(s.Cluster.Record) > 0 || len(s.APIFaults()) > 0
}

// TracesOnlyPods says whether the components go past the proxy. Their watches then outlast the run.
func (s *Scenario) TracesOnlyPods() bool {
	onNode := len(s.Cluster.NodeNames()) > 1 // a pod's request may then come from its node's address
	for _, m := range s.Manifests() {
		EachValue(m.Body.node, func(node *yaml.Node) { onNode = onNode || Child(node, "hostNetwork").Value == "true" })
	}
	return len(s.Cluster.Record) > 0 && !s.Cluster.RecordWrites && !onNode &&
		!slices.ContainsFunc(s.APIFaults(), func(a *APIFault) bool { return !IsPods(a.Client) })
}

// APIFaults lists those of all steps.
func (s *Scenario) APIFaults() (all []*APIFault) {
	for _, step := range s.AllSteps() {
		if step.Fault != nil && step.Fault.API != nil {
			all = append(all, step.Fault.API)
		}
	}
	return all
}

// Bytes is the memory to hold, or -1 if that is not valid.
func (s Stress) Bytes() int64 {
	size, err := resource.ParseQuantity(cmp.Or(s.Memory, "0"))
	if err != nil || s.Memory != "" && size.Value() < 1<<20 || size.Value() > 2<<30 {
		return -1
	}
	return size.Value()
}

func describeStress(f Fault) string {
	var parts []string
	if f.Stress.CPU > 0 {
		parts = append(parts, fmt.Sprint(f.Stress.CPU, " cpu"))
	}
	return fmt.Sprintf("stress %s with %s",
		f.Stress.In, strings.Join(append(parts, strings.Fields(f.Stress.Memory)...), " and "))
}

func describeIO(f Fault) string {
	if f.IO.Error == "" {
		return fmt.Sprintf("delay I/O in %s by %s", f.IO.Path, f.IO.Latency)
	}
	return fmt.Sprintf("fail I/O in %s with %s", f.IO.Path, f.IO.Error)
}

func describeAPI(f Fault) string {
	a := f.API
	requests := fmt.Sprintf("%s by %s", cmp.Or(oneLine(a.Verb, a.Resource, a.Name), "requests"), a.Client)
	text := "crash after " + requests
	switch {
	case a.Error != 0:
		text = fmt.Sprintf("answer %s with %d", requests, a.Error)
	case a.Latency > 0:
		text = fmt.Sprintf("delay %s by %s", requests, a.Latency)
	case a.LoseReply:
		text = "lose the reply to " + requests
	case a.ViewFrom != "":
		text = fmt.Sprintf("show %s the %s as the step %s left them", a.Client, a.Resource, a.ViewFrom)
	case a.MissChanges:
		text = fmt.Sprintf("let %s miss changes of %s", a.Client, cmp.Or(a.Resource, "everything"))
	case a.Stale:
		text = fmt.Sprintf("hold back the watches of %s on %s", a.Client, cmp.Or(a.Resource, "everything"))
	}
	return text + describeShare(a.After, a.Times)
}

// describeShare says which of the requests or calls a fault hits.
func describeShare(after, times int) (text string) {
	if after > 0 {
		text += fmt.Sprintf(", after the first %d", after)
	}
	if times > 0 {
		text += fmt.Sprintf(", at most %d", times)
	}
	return text
}
