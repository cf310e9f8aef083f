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
    "routes": [{"dst": "0.0.0.0/0"}], "ranges": [[{"subnet": %q}]]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}
`

// The filter rules make a stray connection fail at once. The mangle rules are the seal itself:
// they see a packet's final destination, whatever kube-proxy or a scenario has accepted earlier.
// Answers may leave, since the API server's published port is reached through the gateway.
// The engine's resolver is closed by range, since kind's own entrypoint rewrites any `-d 127.0.0.11`.
const sealRules = `*mangle
:RELAPSE-SEAL - [0:0]
-A POSTROUTING -o eth0 -j RELAPSE-SEAL
%[1]s-A RELAPSE-SEAL -j DROP
COMMIT
*filter
:RELAPSE-SEAL - [0:0]
-A OUTPUT -o eth0 -j RELAPSE-SEAL
-A FORWARD -o eth0 -j RELAPSE-SEAL
%[1]s-A RELAPSE-SEAL -j REJECT --reject-with icmp-net-unreachable
-A INPUT -m iprange --dst-range 127.0.0.11-127.0.0.11 -j DROP
COMMIT
`

func setUpNetwork(ctx context.Context, spec protocol.NodeSpec, managed, ready bool) error {
	link, err := seal.Inspect()
	if err != nil {
		return err
	}
	if !ready {
		if err := chooseIptables(ctx); err != nil {
			return err
		}
	}
	hosts := "127.0.0.1 localhost\n::1 localhost\n"
	for i, peer := range spec.Nodes {
		hosts += fmt.Sprintf("%s %s\n", peer.Address, peer.Name)
		if peer.Name == spec.Name {
			err = writeFile("/etc/cni/net.d/10-relapse.conflist",
				fmt.Sprintf(cniConfig, link.MTU, protocol.PodRange(i)))
		} else if managed {
			_, podRange, _ := net.ParseCIDR(protocol.PodRange(i))
			err = netlink.RouteReplace(&netlink.Route{Dst: podRange, Gw: peer.Address.AsSlice()})
		}
		if err != nil {
			return fmt.Errorf("routing the pods of %s: %w", peer.Name, err)
		}
	}
	rules := fmt.Sprintf("*nat\n-A POSTROUTING -s %[1]s ! -d %[1]s -o eth0 -j MASQUERADE\nCOMMIT\n", protocol.PodSubnet)
	if managed {
		rules += fmt.Sprintf(sealRules, allowed(link))
		// The engine's resolver forwards what it does not know, so names come from the hosts file alone.
		err = errors.Join(unix.Sethostname([]byte(spec.Name)), writeFile("/etc/hostname", spec.Name+"\n"),
			writeFile("/etc/hosts", hosts), writeFile("/etc/resolv.conf", "nameserver 127.0.0.1\n"))
	}
	// The ptp plugin needs answers to ARP that a host's own setting may withhold.
	return errors.Join(err, writeFile("/proc/sys/net/ipv4/ip_forward", "1"),
		writeFile("/proc/sys/net/ipv4/conf/all/arp_ignore", "0"),
		run(ctx, rules, "iptables-restore", "--noflush"))
}

func allowed(link seal.Link) string {
	return strings.Join([]string{
		"-A RELAPSE-SEAL -m conntrack --ctdir REPLY --ctstate ESTABLISHED,RELATED -j RETURN",
		fmt.Sprintf("-A RELAPSE-SEAL -d %s -m iprange ! --dst-range %s-%[2]s -j RETURN", link.Subnet, link.Gateway),
		"-A RELAPSE-SEAL -d " + protocol.PodSubnet + " -j RETURN\n",
	}, "\n")
}

// chooseIptables falls back to the legacy backend on a kernel without nftables.
func chooseIptables(ctx context.Context) error {
	if run(ctx, "", "iptables", "-t", "nat", "-S") == nil {
		return nil
	}
	return run(ctx, "", "update-alternatives", "--set", "iptables", "/usr/sbin/iptables-legacy")
}
