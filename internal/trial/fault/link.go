package fault

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/scenario"
)

// peer is one end of a traffic fault. Its addresses only ever come from the run's own containers and pods.
type peer struct {
	target string
	// node is nil for a side container and for pods.
	node backend.Machine
	// fixed are the addresses of all but pods. A test packet can go to the first.
	fixed []netip.Prefix
	pods  []endpoint
	// port is set for the API server alone, and serviceIPs for that and for a Service that has any.
	port       uint16
	serviceIPs []netip.Addr
}

// endpoint is a pod with one of its addresses.
type endpoint struct {
	placedPod
	address netip.Addr
}

func single(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

func rangesOf(machine protocol.Addresses) (ranges []netip.Prefix) {
	for _, address := range machine.AllAddresses() {
		ranges = append(ranges, single(address))
	}
	return ranges
}

func (p *peer) isPods() bool { return scenario.IsPods(p.target) }

// sidecar is the name of a peer that is a side container.
func (p *peer) sidecar() string {
	_, name, _ := strings.Cut(p.target, "sidecar/")
	return name
}

func (p *peer) ranges() []netip.Prefix {
	ranges := slices.Clone(p.fixed)
	for _, pod := range p.pods {
		ranges = append(ranges, single(pod.address))
	}
	return ranges
}

// ofStack returns the part of the peer that is of one stack.
func (p *peer) ofStack(stack protocol.Stack) peer {
	part := *p
	part.fixed = slices.DeleteFunc(slices.Clone(p.fixed), func(r netip.Prefix) bool { return !stack.Has(r.Addr()) })
	part.pods = slices.DeleteFunc(slices.Clone(p.pods), func(pod endpoint) bool { return !stack.Has(pod.address) })
	part.serviceIPs = slices.DeleteFunc(slices.Clone(p.serviceIPs), func(ip netip.Addr) bool { return !stack.Has(ip) })
	return part
}

func (p *peer) has(address netip.Addr) bool {
	return slices.ContainsFunc(p.ranges(), func(r netip.Prefix) bool { return r.Contains(address) })
}

// link is the traffic that a fault is on. Its rules are on the nodes of the near end.
type link struct{ near, far peer }

// ofStack returns the part of the link that is of one stack.
func (l *link) ofStack(stack protocol.Stack) *link {
	return &link{l.near.ofStack(stack), l.far.ofStack(stack)}
}

func (in *Injector) linkOf(ctx context.Context, r request) (l link, err error) {
	t := r.Traffic()
	if l.near, err = in.peer(ctx, r.Fault, cmp.Or(t.From, "node/"+r.node.Info().Name)); err != nil {
		return l, err
	}
	if l.far, err = in.peer(ctx, r.Fault, t.To); err != nil {
		return l, err
	}
	if l.near.node != nil && l.near.node == l.far.node ||
		l.far.port != 0 && slices.Contains(in.controlPlanes, l.near.node) {
		return l, fmt.Errorf("%s is on %s itself; add a worker, name another with `node`, or name a pod with `from`",
			t.To, l.near.node.Info().Name)
	}
	return l, nil
}

func (in *Injector) peer(ctx context.Context, f scenario.Fault, target string) (peer, error) {
	nodes, family, p := in.cluster.Nodes(), in.cluster.Info().IPFamily, peer{target: target}
	switch kind, name, _ := strings.Cut(target, "/"); kind {
	case "apiserver":
		p.node, p.port = nodes[0], 6443
		for _, node := range in.controlPlanes {
			p.fixed = append(p.fixed, rangesOf(node.Info().Addresses)...)
		}
		if in.balancer != nil {
			p.fixed = append(p.fixed, rangesOf(in.balancer.Addresses())...)
		}
		p.serviceIPs = []netip.Addr{family.Primary().API}
		return p, nil
	case "sidecar":
		side, err := backend.FindSidecar(in.sidecars, name)
		if err == nil {
			p.fixed = rangesOf(side.Info().Addresses)
		}
		return p, err
	case "node":
		node, err := backend.FindNode(in.cluster, name)
		if err == nil {
			p.node, p.fixed = node, rangesOf(node.Info().Addresses)
			for _, stack := range family.Stacks() {
				p.fixed = append(p.fixed, stack.PodRange(slices.Index(nodes, node)))
			}
		}
		return p, err
	}
	pods, err := in.podsOf(ctx, f, target)
	if err != nil {
		return p, err
	}
	for _, pod := range pods {
		for _, address := range addressesOf(pod.Pod) {
			end, err := endpointAt(pod, address)
			if err != nil {
				return p, err
			}
			p.pods = append(p.pods, end)
		}
	}
	p.serviceIPs, err = in.serviceIPs(ctx, f, target)
	return p, err
}

// endpointAt checks the address, since a scenario can write any into a pod's status.
func endpointAt(pod placedPod, text string) (endpoint, error) {
	address, _ := netip.ParseAddr(text)
	if !protocol.StackOf(address).Pods.Contains(address) {
		return endpoint{}, fmt.Errorf(
			"pod %s is not on the pod network; for one with hostNetwork, name its node",
			pod.Name,
		)
	}
	return endpoint{pod, address}, nil
}

func (in *Injector) serviceIPs(ctx context.Context, f scenario.Fault, target string) (all []netip.Addr, err error) {
	if name, isService := strings.CutPrefix(target, "service/"); isService {
		var service corev1.Service
		path := "/api/v1/namespaces/" + cmp.Or(f.Namespace, in.Namespace) + "/services/" + name
		if err := in.cluster.API().Get(ctx, path, &service); err != nil {
			return nil, fmt.Errorf("getting %s: %w", target, err)
		}
		for _, text := range append([]string{service.Spec.ClusterIP}, service.Spec.ClusterIPs...) {
			if address, err := netip.ParseAddr(text); err == nil { // a headless one has none
				all = append(all, address)
			}
		}
	}
	return slices.Compact(all), nil
}

// nodes are those that need rules.
func (l *link) nodes() (nodes []backend.Machine) {
	if l.near.node != nil {
		return []backend.Machine{l.near.node}
	}
	for _, pod := range l.near.pods {
		if !slices.Contains(nodes, pod.node) {
			nodes = append(nodes, pod.node)
		}
	}
	return nodes
}

// matches returns iptables' conditions on a node for the packets that leave the near end, and for those that arrive.
// The link must be of one stack.
func (l *link) matches(node backend.Machine) (leaving, arriving []string) {
	add := func(from, to string, alsoFar bool) {
		for _, addresses := range l.far.ranges() {
			out, in := fmt.Sprint(from, " -d ", addresses), fmt.Sprint(to, " -s ", addresses)
			if l.far.port != 0 {
				out += fmt.Sprint(" -p tcp --dport ", l.far.port)
				in += fmt.Sprint(" -p tcp --sport ", l.far.port)
			}
			// Between two pods that are both at both ends, a packet is met once, as it leaves. The one that has opened the
			// connection is then the near end, so that a round trip is delayed once.
			if alsoFar && l.near.has(addresses.Addr()) {
				out, in = out+" -m conntrack --ctdir ORIGINAL", out+" -m conntrack --ctdir REPLY"
			}
			leaving, arriving = append(leaving, out), append(arriving, in)
		}
		for _, address := range l.asked() {
			connection := " -m conntrack --ctorigdst " + address + " --ctdir "
			leaving, arriving = append(leaving, from+connection+"ORIGINAL"), append(arriving, to+connection+"REPLY")
		}
	}
	switch {
	case l.near.isPods():
		for _, pod := range l.near.pods {
			if pod.node == node {
				add(fmt.Sprint("-s ", pod.address), fmt.Sprint("-d ", pod.address), l.far.isPods() && l.far.has(pod.address))
			}
		}
	case l.far.isPods(): // which may be on this node, and have clients on others
		add("! -i eth0", "! -o eth0", false)
	default:
		add("-o eth0", "-i eth0", false)
	}
	return leaving, arriving
}

// asked are the addresses that a client asks for, whatever then answers: a Service's pod, or the API server's proxy.
func (l *link) asked() (addresses []string) {
	for _, address := range l.far.serviceIPs {
		addresses = append(addresses, address.String())
	}
	for _, server := range l.far.fixed {
		if l.far.port != 0 {
			addresses = append(addresses, fmt.Sprint(server, " --ctorigdstport ", l.far.port))
		}
	}
	return addresses
}

// escaped says whether a connection of a pod is one that the rules miss while they do not know its address.
func (l *link) escaped(f flow, pod netip.Addr) bool {
	client, asked := f.client.Addr(), f.asked.Addr()
	switch {
	case client != pod && f.server != pod:
		return false
	case l.far.port != 0:
		return client == pod &&
			(slices.Contains(l.far.serviceIPs, asked) || l.far.has(asked) && f.asked.Port() == l.far.port)
	case slices.Contains(l.far.serviceIPs, asked):
		return client == pod && l.near.has(pod) && l.near.isPods()
	case client == pod && l.near.isPods() && l.near.has(pod) && l.far.has(f.server),
		f.server == pod && l.near.isPods() && l.near.has(pod) && l.far.has(client):
		return true
	}
	return l.far.isPods() && l.far.has(pod) &&
		(client == pod && l.near.has(f.server) || f.server == pod && l.near.has(client))
}

// knocks are commands that each send a packet over the link, from a node or from one of its pods.
// The link must be of one stack.
func (l *link) knocks(node backend.Machine) (commands []string) {
	ranges := l.far.ranges()
	if len(ranges) == 0 {
		return nil
	}
	knock := func(from netip.Addr) string {
		// A pod's packets to itself never leave it. Any port will do; 9 is discard.
		at := max(0, slices.IndexFunc(ranges, func(r netip.Prefix) bool { return r.Addr() != from }))
		to := netip.AddrPortFrom(ranges[at].Addr(), max(l.far.port, 9))
		return fmt.Sprintf("%s chaos knock '%s'", protocol.AgentPath, to)
	}
	if !l.near.isPods() {
		return []string{knock(netip.Addr{})}
	}
	for _, pod := range l.near.pods {
		if pod.node == node {
			enter := fmt.Sprintf("nsenter --net --target $(%s chaos pid %s) ", protocol.AgentPath, pod.UID)
			commands = append(commands, enter+knock(pod.address))
		}
	}
	return commands
}
