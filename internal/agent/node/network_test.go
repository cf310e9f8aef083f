//go:build linux

package node

import (
	"encoding/json"
	"net"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/seal"
)

func TestPodsGetARangeOfEachFamily(t *testing.T) {
	for family, want := range map[protocol.IPFamily]string{
		protocol.IPv4Only: `"routes": [{"dst": "0.0.0.0/0"}], "ranges": [[{"subnet": "10.244.11.0/24"}]]`,
		protocol.IPv6Only: `"routes": [{"dst": "::/0"}], "ranges": [[{"subnet": "fd00:10:244:b::/64"}]]`,
		protocol.DualStack: `"routes": [{"dst": "0.0.0.0/0"}, {"dst": "::/0"}], ` +
			`"ranges": [[{"subnet": "10.244.11.0/24"}], [{"subnet": "fd00:10:244:b::/64"}]]`,
	} {
		config := podNetwork(family, 11, 1500)
		assert.Check(t, json.Valid([]byte(config)), config)
		assert.Check(t, cmp.Contains(config, want))
	}
}

func TestTheSealForIPv6LeavesOutTheGateway(t *testing.T) {
	gateway, subnet, err := net.ParseCIDR("fd12::1/64")
	assert.NilError(t, err)
	rules := nodeRules(protocol.IPv6, seal.Link{Subnet: subnet, Gateway: gateway}, true)
	assert.Check(t, cmp.Contains(rules, "-d fd12::/64 -m iprange ! --dst-range fd12::1-fd12::1 -j RETURN\n"+
		"-A RELAPSE-SEAL -d fd00:10:244::/56 -j RETURN\n-A RELAPSE-SEAL -j DROP\nCOMMIT\n"))
	assert.Check(t, !strings.Contains(rules, "127.0.0.11"), rules)
}
