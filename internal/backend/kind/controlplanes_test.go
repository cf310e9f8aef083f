package kind

import (
	"net/netip"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
)

func TestKindMakesAllButTheControlPlaneNodesThatJoinLater(t *testing.T) {
	config := Shape{Nodes: make([]NodeShape, 4), ControlPlanes: 3}.kindConfig(true)
	assert.Assert(t, cmp.Len(config.Nodes, 2))
	assert.Check(t, cmp.Contains(config.Nodes[1].KubeadmConfigPatches[0], "{name: worker}"))
	patches := strings.Join(config.KubeadmConfigPatches, "")
	assert.Check(t, cmp.Contains(patches, "controlPlaneEndpoint: load-balancer:6443"))
	assert.Check(t, !strings.Contains(patches, "leader-elect"), patches)
}

func TestAJoinerGetsItsOwnConfiguration(t *testing.T) {
	node := joiner{
		Node: &Node{
			Container: engine.Container{Name: "site-control-plane2"}, NodeName: "control-plane2",
			Addresses: protocol.DualStack.AddressesOf(netip.MustParseAddr("127.0.1.3"), netip.MustParseAddr("fd00::3")),
		},
		shape: NodeShape{Labels: map[string]string{"zone": "b"}}, takesPods: true,
	}
	for args, want := range map[string]string{
		`{node-ip: 127.0.1.2, node-labels: "", provider-id: "kind://docker/site/site-control-plane"}`: `{"node-ip":` +
			`"127.0.1.3,fd00::3","node-labels":"zone=b","provider-id":"kind://docker/site/site-control-plane2"}`,
		`[{name: node-ip, value: 127.0.1.2}]`: `[{"name":"node-ip","value":"127.0.1.3,fd00::3"}]`,
	} {
		text, err := joinConfig(`kind: InitConfiguration
---
kind: JoinConfiguration
controlPlane: {localAPIEndpoint: {advertiseAddress: 127.0.1.2}}
nodeRegistration: {kubeletExtraArgs: `+args+"}\n", node)
		assert.NilError(t, err)
		got, err := yaml.YAMLToJSON([]byte(text))
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(string(got), `{"controlPlane":{"localAPIEndpoint":{"advertiseAddress":"127.0.1.3"}},`+
			`"kind":"JoinConfiguration","nodeRegistration":{"criSocket":"unix:///run/containerd/containerd.sock",`+
			`"kubeletExtraArgs":`+want+`,"name":"control-plane2","taints":[]}}`))
	}
}

func TestTheLoadBalancerSaysWhichServersItUses(t *testing.T) {
	nodes, err := servingIn("# pxname,svname,status,\napi,FRONTEND,OPEN,\napi-servers,control-plane,UP 1/2,\n" +
		"api-servers,control-plane2,DOWN,\napi-servers,control-plane3,UP,\napi-servers,BACKEND,UP,\n\n")
	assert.NilError(t, err)
	assert.DeepEqual(t, nodes, []string{"control-plane", "control-plane3"})
	_, err = servingIn("")
	assert.ErrorContains(t, err, "cannot be read")
}
