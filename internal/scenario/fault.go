package scenario

import (
	"fmt"
	"strings"
)

// Components are the processes that a fault can stop and a scenario can break.
var Components = []string{"kubelet", "runtime", "apiserver", "controller-manager", "scheduler", "etcd"}

// Fault is one injected fault.
type Fault struct {
	Stop    string         `yaml:"stop" action:"true" doc:"A component or sidecar/NAME."`
	Restart string         `yaml:"restart" action:"true" doc:"A component."`
	Kill    string         `yaml:"kill" action:"true" doc:"A component, which then comes back by itself, or node or node/NAME, which stays down."`
	Pause   string         `yaml:"pause" action:"true" doc:"node, node/NAME or sidecar/NAME."`
	Reboot  string         `yaml:"reboot" action:"true" doc:"node or node/NAME."`
	Kubelet *KubeletChange `yaml:"kubelet" action:"true" doc:"Changes the kubelet's settings and restarts it."`
	Write   *File          `yaml:"write" action:"true" doc:"Writes a file on a node."`
	Remove  string         `yaml:"remove" action:"true" doc:"Removes a file on a node."`
	Drop    *Traffic       `yaml:"drop" action:"true" doc:"Drops packets silently."`
	Reject  *Traffic       `yaml:"reject" action:"true" doc:"Refuses connections."`
	Lose    *Traffic       `yaml:"lose" action:"true" doc:"Drops a share of the packets."`
	Limit   *Traffic       `yaml:"limit" action:"true" doc:"Limits the bandwidth."`
	Fill    *Fill          `yaml:"fill" action:"true" doc:"Puts a folder on a small filesystem, and fills that."`

	Node string   `yaml:"node" doc:"Where it acts. Default: the first worker, or the only node."`
	For  Duration `yaml:"for" doc:"Undoes the fault after this long, while the steps go on. Default: at the end of the run."`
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

// Traffic is what passes, in both directions, between the fault's node and something else.
type Traffic struct {
	To      string  `yaml:"to" required:"true" doc:"sidecar/NAME, node/NAME or apiserver."`
	Percent float64 `yaml:"percent" doc:"For lose."`
	Rate    string  `yaml:"rate" doc:"For limit, such as 500kbit or 10mbit."`
}

// Fill is a folder to fill.
type Fill struct {
	Path string `yaml:"path" required:"true"`
	Size string `yaml:"size" doc:"The filesystem's size, at most 1Gi since it is memory. Default: 16Mi."`
}

// Action is the key that says what the fault does, and what it does it to.
func (f Fault) Action() (verb, target string) {
	verb = actionsOf(f)[0]
	switch {
	case f.Traffic() != nil:
		return verb, f.Traffic().To
	case f.Write != nil:
		return verb, f.Write.Path
	case f.Fill != nil:
		return verb, f.Fill.Path
	}
	return verb, f.Stop + f.Restart + f.Kill + f.Pause + f.Reboot + f.Remove
}

// Traffic returns the subject of a network fault, or nil.
func (f Fault) Traffic() *Traffic {
	for _, traffic := range []*Traffic{f.Drop, f.Reject, f.Lose, f.Limit} {
		if traffic != nil {
			return traffic
		}
	}
	return nil
}

func (f Fault) String() string {
	verb, target := f.Action()
	text := verb + " " + target
	switch {
	case f.Kubelet != nil:
		text = "reconfigure the kubelet"
	case f.Lose != nil:
		text = fmt.Sprintf("lose %g%% of traffic to %s", f.Lose.Percent, target)
	case f.Traffic() != nil:
		text = strings.TrimSuffix(fmt.Sprintf("%s traffic to %s at %s", verb, target, f.Traffic().Rate), " at ")
	}
	if f.Node != "" {
		text += " on " + f.Node
	}
	if f.For > 0 {
		text += " for " + f.For.String()
	}
	return text
}
