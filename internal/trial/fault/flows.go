package fault

import (
	"net"
	"net/netip"
	"regexp"
	"strings"
)

// flowsScript prints the connections of the stack $1 that a node's kernel knows.
const flowsScript = `conntrack -L -f "$1" 2>/dev/null`

// flow is a connection. For one to a Service, asked is its cluster IP and server is the pod.
type flow struct {
	client, asked netip.AddrPort
	server        netip.Addr
	// open is unset for one that has been closed, or never answered.
	open bool
}

var flowLine = regexp.MustCompile(`src=(\S+) dst=(\S+) (?:sport=(\d+) dport=(\d+) )?.*src=(\S+) `)

func parseFlows(text string) (flows []flow) {
	for line := range strings.Lines(text) {
		if m := flowLine.FindStringSubmatch(line); m != nil {
			// ICMP has no ports, and the kernel prints nothing that is not an address.
			client, _ := netip.ParseAddrPort(net.JoinHostPort(m[1], "0"+m[3]))
			asked, _ := netip.ParseAddrPort(net.JoinHostPort(m[2], "0"+m[4]))
			server, _ := netip.ParseAddr(m[5])
			open := strings.Contains(line, "ESTABLISHED") || !strings.HasPrefix(line, "tcp")
			flows = append(flows, flow{client, asked, server, open})
		}
	}
	return flows
}
