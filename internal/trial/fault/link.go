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
	// node is nil for a side container and for pods.
	node backend.Machine
	pods []placedPod
	// ranges starts with an address to which a test packet can go.
	ranges []string
	// port is set for the API server alone, and serviceIP for a Service that has one.
	port      uint16
	serviceIP string
}

// link is the traffic between a peer and either a node, with its pods, or one pod of that node.
type link struct {
	node backend.Machine
	pod  *corev1.Pod
	far  peer
	// serial tells its rules from those of all other links.
	serial int
}

// linksOf finds the links of a fault. Pods count as they are now: one that is made later is not hit.
func (in *Injector) linksOf(ctx context.Context, r request) (links []link, err error) {
	t := r.Traffic()
	near, err := in.peer(ctx, r.Fault, cmp.Or(t.From, "node/"+r.node.Info().Name))
	if err != nil {
		return nil, err
	}
	far, err := in.peer(ctx, r.Fault, t.To)
	if err != nil {
		return nil, err
	}
	switch {
	case near.node != nil && near.node == far.node:
		return nil, fmt.Errorf("%s is on %s itself; add a worker, name another with `node`, or name a pod with `from`", t.To, near.node.Info().Name)
	case near.node != nil && far.pods != nil && r.Limit != nil:
		near, far = far, near // a rate is limited at the pod's own interface
	}
	if near.node != nil {
		return []link{{node: near.node, far: far, serial: r.serial}}, nil
	}
	for i, pod := range near.pods {
		if i > 0 {
			in.serial++
		}
		links = append(links, link{node: pod.node, pod: pod.Pod, far: far, serial: in.serial})
	}
	return links, nil
}

func (in *Injector) peer(ctx context.Context, f scenario.Fault, target string) (peer, error) {
	nodes := in.cluster.Nodes()
	switch kind, name, _ := strings.Cut(target, "/"); kind {
	case "apiserver":
		return peer{node: nodes[0], ranges: []string{single(nodes[0].Info().Address.String())}, port: 6443}, nil
	case "sidecar":
		side, err := backend.FindSidecar(in.sidecars, name)
		if err != nil {
			return peer{}, err
		}
		return peer{ranges: []string{single(side.Info().Address.String())}}, nil
	case "node":
		node, err := backend.FindNode(in.cluster, name)
		if err != nil {
			return peer{}, err
		}
		return peer{node: node, ranges: []string{single(node.Info().Address.String()), protocol.PodRange(slices.Index(nodes, node))}}, nil
	}
	return in.podPeer(ctx, f, target)
}

func single(address string) string { return address + "/32" }

func (in *Injector) podPeer(ctx context.Context, f scenario.Fault, target string) (p peer, err error) {
	if p.pods, err = in.podsOf(ctx, f, target); err != nil {
		return p, err
	}
	for _, pod := range p.pods {
		// A scenario can write any address into a pod's status.
		address, _ := netip.ParseAddr(pod.Status.PodIP)
		if !netip.MustParsePrefix(protocol.PodSubnet).Contains(address) {
			return p, fmt.Errorf("pod %s is not on the pod network; for one with hostNetwork, name its node", pod.Name)
		}
		p.ranges = append(p.ranges, single(address.String()))
	}
	if name, isService := strings.CutPrefix(target, "service/"); isService {
		var service corev1.Service
		if err := in.cluster.API().Get(ctx, "/api/v1/namespaces/"+cmp.Or(f.Namespace, in.Namespace)+"/services/"+name, &service); err != nil {
			return p, fmt.Errorf("getting %s: %w", target, err)
		}
		if address, err := netip.ParseAddr(service.Spec.ClusterIP); err == nil {
			p.serviceIP = address.String()
		}
	}
	return p, nil
}

// matches returns iptables' conditions for the link's packets: those that leave its near end, and those that arrive.
func (l link) matches() (leaving, arriving []string) {
	var from, to string
	switch {
	case l.pod != nil:
		from, to = "-s "+l.pod.Status.PodIP, "-d "+l.pod.Status.PodIP
	case l.far.pods == nil:
		from, to = "-o eth0", "-i eth0"
	}
	for _, addresses := range l.far.ranges {
		out, in := from+" -d "+addresses, to+" -s "+addresses
		if l.far.port != 0 {
			out, in = fmt.Sprint(out, " -p tcp --dport ", l.far.port), fmt.Sprint(in, " -p tcp --sport ", l.far.port)
		}
		leaving, arriving = append(leaving, out), append(arriving, in)
	}
	// These go by the address that the client asked for, and so follow a Service to new pods, and the API server to its proxy.
	var asked []string
	if l.far.serviceIP != "" {
		asked = []string{l.far.serviceIP}
	} else if l.far.port != 0 {
		asked = []string{protocol.APIServiceIP, fmt.Sprint(l.far.ranges[0], " --ctorigdstport ", l.far.port)}
	}
	for _, address := range asked {
		connection := " -m conntrack --ctorigdst " + address + " --ctdir "
		leaving, arriving = append(leaving, from+connection+"ORIGINAL"), append(arriving, to+connection+"REPLY")
	}
	return leaving, arriving
}

// dial is a command that sends a packet over the link. Any port will do; 9 is discard.
func (l link) dial() string {
	target := l.far.ranges[0]
	if at := slices.IndexFunc(l.far.ranges, func(r string) bool { return l.pod != nil && r != single(l.pod.Status.PodIP) }); at >= 0 {
		target = l.far.ranges[at] // a pod's packets to itself never leave it
	}
	command := fmt.Sprintf("%s dial %s:%d", protocol.AgentPath, strings.TrimSuffix(target, "/32"), max(l.far.port, 9))
	if l.pod == nil {
		return command
	}
	return fmt.Sprintf("nsenter --net --target $(%s chaos pid %s) %s", protocol.AgentPath, l.pod.UID, command)
}
