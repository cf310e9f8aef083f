package fault

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/scenario"
)

// peer is the far end of a network fault. Its addresses only ever come from the run's own containers.
type peer struct {
	address netip.Addr
	// pods is a node's pod range; port is set for the API server alone.
	pods string
	port uint16
}

func (p peer) ranges() []string {
	return strings.Fields(p.address.String() + "/32 " + p.pods)
}

// shaping is a network fault as commands for its node.
type shaping struct {
	apply, undo []string
	// count prints counters, in which counted finds a packet.
	count   string
	counted *regexp.Regexp
}

func (in *Injector) trafficEffect(verb string, node *cluster.Node, traffic scenario.Traffic) (*effect, error) {
	far, farNode, err := in.peer(traffic.To)
	if err != nil {
		return nil, err
	}
	if farNode == node {
		return nil, fmt.Errorf("%s is on %s itself; add a worker, or name another with `node`", traffic.To, node.NodeName)
	}
	rules := filterRules(verb, traffic.Percent, far, in.serial)
	if verb == "limit" {
		rules = limitRules(traffic.Rate, far, in.serial)
	}
	run := func(ctx context.Context, commands []string) error {
		_, err := node.Run(ctx, "sh", "-ec", strings.Join(commands, "\n"))
		return err
	}
	e := &effect{undo: func(ctx context.Context) error { return run(ctx, rules.undo) }}
	e.apply = func(ctx context.Context) error {
		if err := run(ctx, rules.apply); err != nil {
			return err
		}
		// Any port shows that packets meet the rules; 9 is discard.
		target := netip.AddrPortFrom(far.address, max(far.port, 9))
		counters, err := node.Run(ctx, "sh", "-c", fmt.Sprintf("%s dial %s 2>/dev/null; %s", protocol.AgentPath, target, rules.count))
		if err == nil && !rules.counted.MatchString(counters) {
			err = fmt.Errorf("a packet to %s went past the fault:\n%s", target, counters)
		}
		return err
	}
	// A worker that cannot reach the control plane goes NotReady.
	if controlPlane := in.Cluster.Nodes[0]; farNode == controlPlane {
		e.down = []Outage{{Node: node.NodeName, Part: cluster.PartReady}}
	} else if farNode != nil && node == controlPlane {
		e.down = []Outage{{Node: farNode.NodeName, Part: cluster.PartReady}}
	}
	return e, nil
}

func (in *Injector) peer(target string) (peer, *cluster.Node, error) {
	switch kind, name, _ := strings.Cut(target, "/"); kind {
	case "sidecar":
		side, err := sidecar.Find(in.Sidecars, name)
		if err != nil {
			return peer{}, nil, err
		}
		return peer{address: side.Address}, nil, nil
	case "node":
		node, err := in.Cluster.Node(name)
		if err != nil {
			return peer{}, nil, err
		}
		return peer{address: node.Address, pods: protocol.PodRange(slices.Index(in.Cluster.Nodes, node))}, node, nil
	}
	return peer{address: in.Cluster.Nodes[0].Address, port: 6443}, in.Cluster.Nodes[0], nil
}

var (
	countedByIptables = regexp.MustCompile(`(?m)^\s*[1-9]\d*\s+\d+\s`)
	countedByTC       = regexp.MustCompile(`Sent [1-9]`)
)

func filterRules(verb string, percent float64, far peer, serial int) shaping {
	chain := fmt.Sprint("RELAPSE-FAULT-", serial)
	s := shaping{apply: []string{"iptables -w -N " + chain}, count: "iptables -w -nvxL " + chain, counted: countedByIptables}
	for _, rule := range map[string][]string{
		"drop": {"-j DROP"},
		// The first rule only counts, since the second lets most packets by.
		"lose": {"", fmt.Sprintf("-m statistic --mode random --probability %f -j DROP", percent/100)},
		// The refusals themselves must get through.
		"reject": {"-p tcp --tcp-flags RST RST -j RETURN", "-p icmp --icmp-type destination-unreachable -j RETURN",
			"-p tcp -j REJECT --reject-with tcp-reset", "-j REJECT"},
	}[verb] {
		add := fmt.Sprintf("iptables -w -A %s %s", chain, rule)
		// DROP tells a local sender at once; a queue that nobody reads loses the packet as a network would.
		if silent, drops := strings.CutSuffix(add, "DROP"); drops {
			add = silent + "NFQUEUE --queue-num 65000 2>/dev/null || " + add
		}
		s.apply = append(s.apply, add)
	}
	for _, addresses := range far.ranges() {
		out, in := "-o eth0 -d "+addresses, "-i eth0 -s "+addresses
		if far.port != 0 {
			out, in = fmt.Sprint(out, " -p tcp --dport ", far.port), fmt.Sprint(in, " -p tcp --sport ", far.port)
		}
		for _, jump := range []string{"OUTPUT " + out, "FORWARD " + out, "INPUT " + in, "FORWARD " + in} {
			s.apply = append(s.apply, fmt.Sprintf("iptables -w -I %s -j %s", jump, chain))
			s.undo = append(s.undo, fmt.Sprintf("iptables -w -D %s -j %s", jump, chain))
		}
	}
	s.undo = append(s.undo, "iptables -w -F "+chain, "iptables -w -X "+chain)
	return s
}

// limitRules sends each direction through a token bucket on a device of its own, since incoming packets have no queue.
func limitRules(rate string, far peer, serial int) shaping {
	s := shaping{counted: countedByTC, count: fmt.Sprint("tc -s qdisc show dev limit-dst", serial), apply: []string{
		"tc qdisc show dev eth0 | grep -q htb || tc qdisc add dev eth0 root handle 1: htb",
		"tc qdisc show dev eth0 | grep -q ingress || tc qdisc add dev eth0 ingress",
	}}
	for _, way := range []struct{ parent, address, port string }{{"1:", "dst", "dport"}, {"ffff:", "src", "sport"}} {
		device, filter := fmt.Sprint("limit-", way.address, serial), fmt.Sprintf("dev eth0 parent %s protocol ip prio %d", way.parent, serial)
		s.apply = append(s.apply, "ip link add "+device+" up type ifb",
			fmt.Sprintf("tc qdisc add dev %s root tbf rate %s burst 16k latency 500ms", device, rate))
		for _, addresses := range far.ranges() {
			match := fmt.Sprintf("match ip %s %s", way.address, addresses)
			if far.port != 0 {
				match += fmt.Sprintf(" match ip %s %d 0xffff", way.port, far.port)
			}
			s.apply = append(s.apply, fmt.Sprintf("tc filter add %s u32 %s action mirred egress redirect dev %s", filter, match, device))
		}
		s.undo = append(s.undo, "tc filter del "+filter, "ip link del "+device)
	}
	return s
}
