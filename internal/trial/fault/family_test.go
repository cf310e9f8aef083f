package fault

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
)

func TestATrafficFaultHoldsForBothFamilies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := parse(t, "drop: {from: pod/web, to: service/db}")
		s.Cluster.IPFamily = "dual"
		r := newRig(t, fake.New(t), s)
		for name, last := range map[string]int{"web": 2, "db": 3} {
			r.server.Put(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: own, labels: {app: %[1]s}},
spec: {nodeName: worker},
status: {podIP: 10.244.1.%[2]d, podIPs: [{ip: 10.244.1.%[2]d}, {ip: "fd00:10:244:1::%[2]d"}]}}`, name, last))
		}
		r.server.Put(`{apiVersion: v1, kind: Service, metadata: {name: db, namespace: own},
spec: {selector: {app: db}, clusterIP: 10.96.0.7, clusterIPs: [10.96.0.7, "fd00:10:96::7"]}}`)
		r.injectAll()

		assert.Check(t, cmp.Contains(r.aimed, "-s 10.244.1.2 -d 10.244.1.3/32"))
		assert.Check(t, cmp.Contains(r.aimed, "--ctorigdst 10.96.0.7 "))
		assert.Check(t, !strings.Contains(r.aimed, "fd00"), r.aimed)
		assert.Check(t, cmp.Contains(r.aimed6, "-s fd00:10:244:1::2 -d fd00:10:244:1::3/128"))
		assert.Check(t, cmp.Contains(r.aimed6, "--ctorigdst fd00:10:96::7 "))
		assert.Check(t, cmp.Contains(r.aimed6, "--icmpv6-type 135 -j RETURN"))
		assert.Check(t, !strings.Contains(r.aimed6, "10.244"), r.aimed6)
		assert.Check(t, cmp.Contains(r.differences(), "ip6tables -w -t filter -N RELAPSE-LINK-1"))

		assert.NilError(t, r.Close(t.Context(), true))
		assert.Check(t, cmp.Len(r.differences(), 0))
	})
}

func TestAConnectionOverIPv6IsRead(t *testing.T) {
	flows := parseFlows("tcp 6 100 ESTABLISHED src=fd00:10:244::2 dst=fd00:10:96::7 sport=4000 dport=80 " +
		"src=fd00:10:244::3 dst=fd00:10:244::2 sport=80 dport=4000 [ASSURED] mark=0 use=1\n")
	assert.Assert(t, cmp.Len(flows, 1))
	assert.Equal(t, flows[0], flow{
		client: netip.MustParseAddrPort("[fd00:10:244::2]:4000"), asked: netip.MustParseAddrPort("[fd00:10:96::7]:80"),
		server: netip.MustParseAddr("fd00:10:244::3"), open: true,
	})
}
