package kind

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/scenario"
)

// flagsPatch gives kubeadm the control plane's flags.
func flagsPatch(flags map[string][]string) string {
	type component struct {
		ExtraArgs map[string]string `json:"extraArgs"`
	}
	of := func(name string) *component {
		if len(flags[name]) == 0 {
			return nil
		}
		args := map[string]string{}
		for _, flag := range flags[name] {
			key, value, hasValue := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
			if args[key] = value; !hasValue {
				args[key] = "true"
			}
		}
		return &component{args}
	}
	patch, _ := json.Marshal(struct { // plain data
		Kind              string     `json:"kind"`
		APIServer         *component `json:"apiServer,omitempty"`
		ControllerManager *component `json:"controllerManager,omitempty"`
		Scheduler         *component `json:"scheduler,omitempty"`
	}{"ClusterConfiguration", of("apiserver"), of("controller-manager"), of("scheduler")})
	return string(patch)
}

// proxyFlags has the scenario's own last, so that they win.
func (p *Plan) proxyFlags() []string {
	var flags []string
	for _, gate := range slices.Sorted(maps.Keys(p.spec.FeatureGates)) {
		flags = append(flags, fmt.Sprintf("--feature-gates=%s=%t", gate, p.spec.FeatureGates[gate]))
	}
	return append(flags, p.spec.Flags[scenario.KubeProxy]...)
}

// ownSettings has what the scenario gives each component of a new cluster.
func (s Shape) ownSettings() map[string][]string {
	settings := map[string][]string{}
	maps.Copy(settings, s.Flags)
	if len(s.Kubelet)+len(s.FeatureGates) > 0 {
		settings["kubelet"] = []string{"the scenario's cluster.kubelet and cluster.featureGates"}
	}
	return settings
}

// unlessRejected runs do, and ends it as soon as one of the components has refused its flags.
// Nothing else would tell that from a slow start, until minutes have passed.
func (c *Cluster) unlessRejected(ctx context.Context, flags map[string][]string, do func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for component, own := range flags {
		go wait.UntilWithContext(watched, func(ctx context.Context) {
			if said := c.nodes[0].lastWords(ctx, component); said != "" {
				cancel(fmt.Errorf("%s %s does not start with %s. It says:\n%s",
					protocol.ProgramOf(component), c.shape.Version, strings.Join(own, " "), said))
			}
		}, time.Second)
	}
	err := do(watched)
	if err != nil && ctx.Err() == nil && watched.Err() != nil {
		return context.Cause(watched)
	}
	return err
}

// These print the log of a component that has been restarted, and the number of restarts first.
const (
	podRestartsScript = `cd /var/log/pods; set -- kube-system_"$1"-*/"$1"/*.log
for log; do last=$log; done; basename "$last" .log; [ $# -gt 1 ] && cut -d ' ' -f 4- "$1" | tail -n 2000`
	unitRestartsScript = `systemctl show --value -p NRestarts "$1"; journalctl -o cat -n 2000 _SYSTEMD_UNIT="$1".service`
)

var refusal = regexp.MustCompile(`(?m)^(?:Error: |error: |unknown flag|invalid argument|F\d{4} |.*"command failed").*$`)

// kubeletRefusal is narrower, since each kubelet exits again and again until kubeadm has written its settings.
var kubeletRefusal = regexp.MustCompile(
	`(?m)(?:invalid configuration: |unrecognized feature gate|cannot set feature gate|failed to decode).*$`)

// lastWords quotes a component that has exited with a refusal, or again and again. Otherwise it is empty.
func (n *Node) lastWords(ctx context.Context, component string) string {
	script := podRestartsScript
	if component == scenario.KubeProxy || component == "kubelet" {
		script = unitRestartsScript
	}
	output, _ := n.Run(ctx, "sh", "-c", script, "sh", protocol.ProgramOf(component)) // the node may not be up yet
	count, log, _ := strings.Cut(output, "\n")
	restarts, _ := strconv.Atoi(count)
	switch said := refusal.FindString(log); {
	case component == "kubelet":
		said, _, _ = strings.Cut(kubeletRefusal.FindString(log), ", path: ")
		return said
	case restarts >= 1 && said != "":
		return said
	case restarts >= 2:
		return command.Tail(log, 3)
	}
	return ""
}
