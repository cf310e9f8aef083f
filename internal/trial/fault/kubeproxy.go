package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

// proxyScript prints kube-proxy's process, or 0, and then its metrics if it serves any.
const proxyScript = "systemctl show --value --property MainPID kube-proxy\n" +
	getOnLoopback + ":10249/metrics 2>/dev/null || true"

// getOnLoopback is the start of a node's command, which goes on with a port and a path.
const getOnLoopback = "timeout 5 /relapse/busybox wget -qO- -Y off http://127.0.0.1"

var proxySynced = regexp.MustCompile(`(?m)^kubeproxy_sync_proxy_rules_last_timestamp_seconds\S* [1-9]`)

// proxyStatus calls kube-proxy well once it has written its rules, which is when a restart does its harm. Its own
// health check passes before that.
func proxyStatus(ctx context.Context, node backend.Machine) (protocol.Component, error) {
	status := protocol.Component{Name: scenario.KubeProxy}
	output, err := machines.Output(ctx, node, "sh", "-ec", proxyScript)
	pid, metrics, _ := strings.Cut(output, "\n")
	if err == nil {
		status.PID, err = strconv.Atoi(pid)
	}
	switch {
	case err != nil:
		return status, fmt.Errorf("asking node %s about its kube-proxy: %w", node.Info().Name, err)
	case status.PID == 0:
		status.Problem = protocol.NotRunning
	case !proxySynced.MatchString(metrics):
		status.Problem = "has not written its rules, by its metrics on port 10249"
	}
	return status, nil
}

// onEveryProxy plans a fault for each node that is up. What matters to a Service is the kube-proxy of its client's
// node, and a client may be anywhere.
func (in *Injector) onEveryProxy(home backend.Machine, plan func(*Injector, component) *effect) (*effect, error) {
	var parts []*effect
	for _, node := range in.cluster.Nodes() {
		if in.isUp(node) {
			parts = append(parts, plan(in, in.component(node, scenario.KubeProxy)))
		}
	}
	if len(parts) == 0 {
		return nil, errors.New("no node is up")
	}
	// each goes on after a failure, so that one node keeps no other from being put back.
	each := func(pick func(*effect) operation) operation {
		return func(ctx context.Context) (problems error) {
			for _, part := range parts {
				if in.isUp(part.machine) {
					problems = errors.Join(problems, pick(part)(ctx))
				}
			}
			return problems
		}
	}
	all := &effect{
		machine: home, overlap: parts[0].overlap,
		apply:  each(func(e *effect) operation { return e.apply }),
		settle: each(func(e *effect) operation { return e.settle }),
	}
	if parts[0].undo != nil {
		all.undo = each(func(e *effect) operation { return e.undo })
	}
	for _, part := range parts {
		all.down = append(all.down, part.down...)
	}
	all.witness = func(ctx context.Context) (sum sighting, err error) {
		for _, part := range parts {
			if !in.isUp(part.machine) {
				continue
			}
			seen, err := part.witness(ctx)
			if err != nil {
				return sum, err
			}
			sum.met, sum.text, sum.lapsed = sum.met+seen.met, seen.text, cmp.Or(sum.lapsed, seen.lapsed)
		}
		if sum.met > 1 {
			sum.text += fmt.Sprintf(" on %d nodes", sum.met)
		}
		return sum, nil
	}
	return all, nil
}

// aimedAtSenders adds to the witness of a fault on one node's kube-proxy. A request to a Service goes by the rules of
// the node that sends it, wherever the Service's pods are. A log, a command or an answer tells of its own pod's.
func (in *Injector) aimedAtSenders(node backend.Machine, e *effect) *effect {
	var senders []string
	clients := in.anyone()
	for _, o := range in.askedLines() {
		pods, known := podsAskedAbout(o, in.scenario.AllSteps())
		switch need := o.Need(); {
		case need.Source == scenario.Requests:
			senders = append(senders, backend.TrafficSender(in.cluster).Info().Name)
		case need.Source == scenario.Probes && need.Ref.IsKind("Service"):
			sender, _ := backend.FindNode(in.cluster, "") // it has nodes
			senders = append(senders, sender.Info().Name)
		case need.Source == scenario.Objects, need.Source == scenario.Events, len(o.AnyOf) > 0:
		case known && pods.Ref.Kind != "":
			clients.subjects = append(clients.subjects, pods)
		default:
			return in.aimedAtPods(node, e) // it may tell of any client
		}
	}
	if len(senders)+len(clients.subjects) == 0 {
		return in.aimedAtPods(node, e)
	}
	look := e.witness
	e.witness = func(ctx context.Context) (sighting, error) {
		clients.refresh(ctx)
		from := sets.New(senders...)
		for _, pod := range clients.pods {
			from.Insert(pod.Spec.NodeName)
		}
		seen, err := look(ctx)
		if !from.Delete("").Has(node.Info().Name) {
			seen.met, seen.text = 0, "met no request that the scenario asks about"
			seen.advice = fmt.Sprintf("those go by the kube-proxy of %s, so remove the fault's `node`",
				cmp.Or(strings.Join(sets.List(from), " and "), "their client's node"))
		}
		return seen, err
	}
	return e
}
