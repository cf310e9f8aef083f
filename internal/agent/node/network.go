//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/seal"
)

const cniConfig = `{"cniVersion": "0.3.1", "name": "relapse", "plugins": [
  {"type": "ptp", "mtu": %d, "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam",
    "routes": [%s], "ranges": [%s]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}
`

// The filter rules make a stray connection fail at once. The mangle rules are the seal itself:
// they see a packet's final destination, whatever kube-proxy or a scenario has accepted earlier.
// Answers may leave, since the API server's published port is reached through the gateway.
const sealRules = `*mangle
:RELAPSE-SEAL - [0:0]
-A POSTROUTING -o eth0 -j RELAPSE-SEAL
%[1]s-A RELAPSE-SEAL -j DROP
COMMIT
*filter
:RELAPSE-SEAL - [0:0]
-A OUTPUT -o eth0 -j RELAPSE-SEAL
-A FORWARD -o eth0 -j RELAPSE-SEAL
%[1]s%[2]sCOMMIT
`

// The engine's resolver is closed by range, since kind's own entrypoint rewrites any `-d 127.0.0.11`.
var refusals = map[protocol.Stack]string{
	protocol.IPv4: "-A RELAPSE-SEAL -j REJECT --reject-with icmp-net-unreachable\n" +
		"-A INPUT -m iprange --dst-range 127.0.0.11-127.0.0.11 -j DROP\n",
	protocol.IPv6: "-A RELAPSE-SEAL -j REJECT --reject-with icmp6-no-route\n",
}

// kernelSettings are the node's own. The ptp plugin needs answers to ARP that a host's setting may withhold. A new
// interface could not find its pod for a second, while it looked for a duplicate of its address.
var kernelSettings = map[protocol.Stack]map[string]string{
	protocol.IPv4: {"ipv4/ip_forward": "1", "ipv4/conf/all/arp_ignore": "0"},
	protocol.IPv6: {"ipv6/conf/all/forwarding": "1", "ipv6/conf/default/accept_dad": "0"},
}

func setUpNetwork(ctx context.Context, spec protocol.NodeSpec, managed, ready bool) error {
	if !ready {
		if err := chooseIptables(ctx); err != nil {
			return err
		}
	}
	var mtu int
	for _, stack := range spec.IPFamily.NodeStacks() {
		link, err := seal.Inspect(stack)
		if err != nil {
			return err
		}
		mtu = link.MTU
		for name, value := range kernelSettings[stack] {
			err = errors.Join(err, writeFile("/proc/sys/net/"+name, value))
		}
		if err = errors.Join(err, applyRules(ctx, stack, nodeRules(stack, link, managed))); err != nil {
			return err
		}
	}
	hosts := "127.0.0.1 localhost\n::1 localhost\n"
	for i, peer := range spec.Nodes {
		hosts += fmt.Sprintf("%s %s\n", peer.Address, peer.Name)
		var err error
		if peer.Name == spec.Name {
			err = writeFile("/etc/cni/net.d/10-relapse.conflist", podNetwork(spec.IPFamily, i, mtu))
		} else if managed {
			err = routePods(spec.IPFamily, i, peer)
		}
		if err != nil {
			return fmt.Errorf("routing the pods of %s: %w", peer.Name, err)
		}
	}
	if !managed {
		return nil
	}
	if spec.Balanced() {
		hosts += fmt.Sprintf("%s %s\n", spec.Balancer.Address, protocol.LoadBalancer)
	}
	// The engine's resolver forwards what it does not know, so names come from the hosts file alone.
	return errors.Join(unix.Sethostname([]byte(spec.Name)), writeFile("/etc/hostname", spec.Name+"\n"),
		writeFile("/etc/hosts", hosts), writeFile("/etc/resolv.conf", "nameserver 127.0.0.1\n"))
}

// podNetwork configures the network plugins of the node at index.
func podNetwork(family protocol.IPFamily, index, mtu int) string {
	var routes, ranges []string
	for _, stack := range family.Stacks() {
		everywhere, _ := stack.API.Prefix(0) // any address has such a prefix
		routes = append(routes, fmt.Sprintf(`{"dst": %q}`, everywhere))
		ranges = append(ranges, fmt.Sprintf(`[{"subnet": %q}]`, stack.PodRange(index)))
	}
	return fmt.Sprintf(cniConfig, mtu, strings.Join(routes, ", "), strings.Join(ranges, ", "))
}

func routePods(family protocol.IPFamily, index int, peer protocol.Peer) (err error) {
	for _, stack := range family.Stacks() {
		_, podRange, _ := net.ParseCIDR(stack.PodRange(index).String()) // it is a prefix
		err = errors.Join(err, netlink.RouteReplace(&netlink.Route{Dst: podRange, Gw: peer.AddressIn(stack).AsSlice()}))
	}
	return err
}

func nodeRules(stack protocol.Stack, link seal.Link, sealed bool) string {
	rules := fmt.Sprintf("*nat\n-A POSTROUTING -s %[1]s ! -d %[1]s -o eth0 -j MASQUERADE\nCOMMIT\n", stack.Pods)
	if !sealed {
		return rules
	}
	var allowed strings.Builder
	for _, condition := range append(stack.NeighbourRules(),
		"-m conntrack --ctdir REPLY --ctstate ESTABLISHED,RELATED",
		fmt.Sprintf("-d %s -m iprange ! --dst-range %s-%[2]s", link.Subnet, link.Gateway),
		fmt.Sprint("-d ", stack.Pods),
	) {
		fmt.Fprintf(&allowed, "-A RELAPSE-SEAL %s -j RETURN\n", condition)
	}
	return rules + fmt.Sprintf(sealRules, &allowed, refusals[stack])
}

func applyRules(ctx context.Context, stack protocol.Stack, rules string) error {
	return run(ctx, rules, stack.Iptables+"-restore", "--noflush")
}

// TryIPv6 fails unless this container, which is made for nothing else, takes a node's rules for IPv6 and some more.
func TryIPv6(ctx context.Context, more string) error {
	link, err := seal.Inspect(protocol.IPv6)
	if err != nil {
		return err
	}
	if err := chooseIptables(ctx); err != nil {
		return err
	}
	return applyRules(ctx, protocol.IPv6, nodeRules(protocol.IPv6, link, true)+more)
}

// chooseIptables falls back to the legacy backend on a kernel without nftables.
func chooseIptables(ctx context.Context) error {
	if run(ctx, "", "iptables", "-t", "nat", "-S") == nil {
		return nil
	}
	return errors.Join(run(ctx, "", "update-alternatives", "--set", "iptables", "/usr/sbin/iptables-legacy"),
		run(ctx, "", "update-alternatives", "--set", "ip6tables", "/usr/sbin/ip6tables-legacy"))
}
