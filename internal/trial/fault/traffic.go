package fault

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
)

// peer is the far end of a network fault. Its addresses only ever come from the run's own containers.
type peer struct {
	// node is nil for a side container.
	node    backend.Machine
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

// trafficFault plans a fault on the traffic between its node and a peer.
func trafficFault(rulesFor func(r request, far peer) shaping) func(context.Context, *Injector, request) (*effect, error) {
	return func(_ context.Context, in *Injector, r request) (*effect, error) {
		far, err := in.peer(r.Traffic().To)
		if err != nil {
			return nil, err
		}
		if far.node == r.node {
			return nil, fmt.Errorf("%s is on %s itself; add a worker, or name another with `node`", r.Traffic().To, r.node.Info().Name)
		}
		rules := rulesFor(r, far)
		e := &effect{
			machine: r.node, overlap: overlap{volatile: true},
			apply: inOrder(shell(r.node, strings.Join(rules.apply, "\n")), rules.verify(r.node, far)),
			// Each rule is tried, since an apply that failed has made only some.
			undo: shell(r.node, "status=0\n"+strings.Join(rules.undo, " || status=1\n")+" || status=1\nexit $status"),
		}
		// A worker that cannot reach the control plane goes NotReady.
		if controlPlane := in.cluster.Nodes()[0]; far.node == controlPlane {
			e.down = Outages{{Node: r.node.Info().Name, Component: backend.ComponentReady}}
		} else if far.node != nil && r.node == controlPlane {
			e.down = Outages{{Node: far.node.Info().Name, Component: backend.ComponentReady}}
		}
		return e, nil
	}
}

// verify sends a packet, and sees it meet the rules. Any port will do; 9 is discard.
func (s shaping) verify(node backend.Machine, far peer) operation {
	return func(ctx context.Context) error {
		target := netip.AddrPortFrom(far.address, max(far.port, 9))
		script := fmt.Sprintf("%s dial %s 2>/dev/null; %s", protocol.AgentPath, target, s.count)
		counters, err := backend.Output(ctx, node, "sh", "-c", script)
		if err == nil && !s.counted.MatchString(counters) {
			err = fmt.Errorf("a packet to %s went past the fault:\n%s", target, counters)
		}
		return err
	}
}

func (in *Injector) peer(target string) (peer, error) {
	nodes := in.cluster.Nodes()
	switch kind, name, _ := strings.Cut(target, "/"); kind {
	case "sidecar":
		side, err := backend.FindSidecar(in.sidecars, name)
		if err != nil {
			return peer{}, err
		}
		return peer{address: side.Info().Address}, nil
	case "node":
		node, err := backend.FindNode(in.cluster, name)
		if err != nil {
			return peer{}, err
		}
		return peer{node: node, address: node.Info().Address, pods: protocol.PodRange(slices.Index(nodes, node))}, nil
	}
	return peer{node: nodes[0], address: nodes[0].Info().Address, port: 6443}, nil
}

var (
	countedByIptables = regexp.MustCompile(`(?m)^\s*[1-9]\d*\s+\d+\s`)
	countedByTC       = regexp.MustCompile(`Sent [1-9]`)
)

func dropRules(r request, far peer) shaping { return filterRules(r.serial, far, "-j DROP") }

// loseRules starts with a rule that only counts, since the second lets most packets by.
func loseRules(r request, far peer) shaping {
	return filterRules(r.serial, far, "", fmt.Sprintf("-m statistic --mode random --probability %f -j DROP", r.Lose.Percent/100))
}

// rejectRules lets the refusals themselves through.
func rejectRules(r request, far peer) shaping {
	return filterRules(r.serial, far,
		"-p tcp --tcp-flags RST RST -j RETURN", "-p icmp --icmp-type destination-unreachable -j RETURN",
		"-p tcp -j REJECT --reject-with tcp-reset", "-j REJECT")
}

func filterRules(serial int, far peer, rules ...string) shaping {
	chain := fmt.Sprint("RELAPSE-FAULT-", serial)
	s := shaping{apply: []string{"iptables -w -N " + chain}, count: "iptables -w -nvxL " + chain, counted: countedByIptables}
	for _, rule := range rules {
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
func limitRules(r request, far peer) shaping {
	rate, serial := r.Limit.Rate, r.serial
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
