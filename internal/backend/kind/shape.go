package kind

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Shape is everything that a cluster is made of.
type Shape struct {
	Version release.Version
	// Nodes starts with the control plane.
	Nodes []NodeShape
	// ControlPlanes is how many of them run it. If that is more than one, they are behind Balancer.
	ControlPlanes int
	Balancer      image.Image
	IPFamily      protocol.IPFamily
	// Kubelet holds fields of KubeletConfiguration, as a JSON object.
	Kubelet      json.RawMessage
	FeatureGates map[string]bool
	// Flags are those of the control plane, by component.
	Flags map[string][]string
	// Etcd is the version of etcd. It is empty for a foreign image, which has its own.
	Etcd string
	// Foreign is set for a ready image that has its own control-plane images and entrypoint.
	Foreign  bool
	CgroupV2 bool
	// Rootless engines get another kubelet configuration from kind.
	Rootless bool
	// OwnClock starts the nodes on a clock that can be set. It changes nothing that a snapshot has.
	OwnClock bool
}

// NodeShape is one node of a Shape.
type NodeShape struct {
	Image   image.Image
	Runtime string
	Labels  map[string]string
}

// tuning names what is set for speed and that a scenario could conceivably notice.
const tuning = "tuned for speed: no leader election or pod range allocator, GOGC=400 in the control plane, " +
	"no fsync or TLS in etcd, and a default kubeAPIQPS of 50"

// balancedTuning is tuning for several control-plane nodes.
const balancedTuning = "tuned for speed: no pod range allocator, GOGC=400 in the control plane, no fsync in etcd, " +
	"and a default kubeAPIQPS of 50"

func (s Shape) balanced() bool { return s.ControlPlanes > 1 }

// joinsLater says whether the node at index is one that kind does not make.
func (s Shape) joinsLater(index int) bool { return index > 0 && index < s.ControlPlanes }

func (s Shape) nodeName(index int) string { return scenario.NodeName(index, s.ControlPlanes) }

// apiHost is the name by which nodes reach the API.
func (s Shape) apiHost() string {
	if s.balanced() {
		return protocol.LoadBalancer
	}
	return protocol.ControlPlane
}

// Key changes with anything that would change the cluster.
func (s Shape) Key() string {
	config, _ := json.Marshal(s.kindConfig(true)) // plain data
	inputs := []string{snapshotFormat, string(config), fmt.Sprint(s.CgroupV2, s.Rootless)}
	for i, node := range s.Nodes {
		if inputs = append(inputs, node.Image.ID); s.joinsLater(i) {
			inputs = append(inputs, fmt.Sprint(node.Labels), s.Balancer.ID)
		}
	}
	return cache.Key(inputs...)
}

// PlainKindConfig starts the shape with the kind command alone: not sealed, renamed or tuned.
func (s Shape) PlainKindConfig() *v1alpha4.Cluster { return s.kindConfig(false) }

// NamedKindConfig is PlainKindConfig with the nodes under the names that a scenario has for them.
func (s Shape) NamedKindConfig() *v1alpha4.Cluster {
	config := s.PlainKindConfig()
	for i, node := range s.Nodes {
		config.Nodes[i] = node.kindNode(s.nodeName(i), true)
	}
	return config
}

// StockKindConfig is NamedKindConfig for kind's own images, one for each node, with kind's own add-ons.
func (s Shape) StockKindConfig(images []string) *v1alpha4.Cluster {
	config := &v1alpha4.Cluster{TypeMeta: s.PlainKindConfig().TypeMeta, FeatureGates: s.FeatureGates}
	config.KubeadmConfigPatches = s.kubeletPatches()
	if len(s.Flags) > 0 {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, flagsPatch(s.Flags))
	}
	for i, node := range s.Nodes {
		stock := NodeShape{Image: image.Image{Reference: images[i]}, Labels: node.Labels}
		config.Nodes = append(config.Nodes, stock.kindNode(s.nodeName(i), true))
	}
	return config
}

func (s Shape) kubeletPatches() []string {
	if fields := strings.TrimPrefix(string(s.Kubelet), "{"); len(fields) > 1 {
		return []string{`{"kind":"KubeletConfiguration",` + fields}
	}
	return nil
}

func (s Shape) kindConfig(managed bool) *v1alpha4.Cluster {
	config := &v1alpha4.Cluster{
		TypeMeta:     v1alpha4.TypeMeta{Kind: "Cluster", APIVersion: "kind.x-k8s.io/v1alpha4"},
		FeatureGates: s.FeatureGates,
		// Each node writes its own CNI configuration as it boots.
		Networking: v1alpha4.Networking{
			DisableDefaultCNI: true, PodSubnet: podSubnets(s.IPFamily), APIServerAddress: "127.0.0.1",
			IPFamily: v1alpha4.ClusterIPFamily(s.IPFamily),
		},
	}
	if s.IPFamily.HasIPv6() {
		config.Networking.ServiceSubnet = joinRanges(s.IPFamily,
			func(s protocol.Stack) netip.Prefix { return s.Services })
	}
	patch := func(kind, body string) {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, "kind: "+kind+"\n"+body+"\n")
	}
	if s.Foreign {
		config.ContainerdConfigPatches = []string{
			"[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"/etc/containerd/certs.d\"\n",
		}
	} else {
		config.Networking.KubeProxyMode = "none"
		mount := fmt.Sprintf("{extraVolumes: [{name: binaries, hostPath: %[1]s, mountPath: %[1]s, readOnly: true}]}",
			protocol.ControlPlaneBin)
		patch("ClusterConfiguration", fmt.Sprintf("imageRepository: registry.k8s.io\n"+
			"etcd: {local: {imageTag: %[2]s-0}}\n"+
			"apiServer: %[1]s\ncontrollerManager: %[1]s\nscheduler: %[1]s", mount, s.Etcd))
	}
	if s.Version.Minor >= 23 { // before that kind's kubeadm format cannot skip a phase; create removes CoreDNS instead
		skip := "[preflight, addon]"
		if s.Foreign {
			skip = "[preflight, addon/coredns]"
		}
		patch("InitConfiguration", "skipPhases: "+skip)
	}
	if s.Version.Minor >= 35 && !s.CgroupV2 {
		patch("KubeletConfiguration", "failCgroupV1: false")
	}
	if managed && !s.Foreign {
		// The defaults since 1.27. At the older 5 calls a second, a kubelet reports pods seconds late.
		patch("KubeletConfiguration", "kubeAPIQPS: 50\nkubeAPIBurst: 100")
	}
	config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, s.kubeletPatches()...)
	if managed {
		endpoint := s.apiHost() + ":6443"
		patch("ClusterConfiguration", "clusterName: relapse\ncontrolPlaneEndpoint: "+endpoint)
		patch("JoinConfiguration", fmt.Sprintf("discovery: {bootstrapToken: {apiServerEndpoint: %q}}", endpoint))
		// A start goes on while it makes progress, so kubeadm must not give up after its usual four minutes.
		if s.Version.Minor < 36 {
			patch("ClusterConfiguration", "apiServer: {timeoutForControlPlane: 24h}")
			patch("JoinConfiguration", "discovery: {timeout: 24h}")
		} else { // kind uses kubeadm's v1beta4
			patch("InitConfiguration", "timeouts: {controlPlaneComponentHealthCheck: 24h, kubeletHealthCheck: 24h}")
			patch("JoinConfiguration", "timeouts: {discovery: 24h, kubeletHealthCheck: 24h, tlsBootstrap: 24h}")
		}
	}
	if managed && s.balanced() {
		patch("ClusterConfiguration", `controllerManager: {extraArgs: {allocate-node-cidrs: "false"}}
etcd: {local: {extraArgs: {unsafe-no-fsync: "true"}}}`)
	} else if managed && !s.Foreign {
		patch("ClusterConfiguration",
			`controllerManager: {extraArgs: {leader-elect: "false", allocate-node-cidrs: "false"}}
scheduler: {extraArgs: {leader-elect: "false"}}
apiServer: {extraArgs: {etcd-servers: "http://127.0.0.1:2379"}}
etcd: {local: {extraArgs: {listen-client-urls: "http://127.0.0.1:2379", unsafe-no-fsync: "true",
  heartbeat-interval: "10", election-timeout: "100"}}}`)
	}
	if managed && s.IPFamily == protocol.IPv6Only { // health and metrics stay where they are in any other cluster
		patch("ClusterConfiguration", `scheduler: {extraArgs: {bind-address: "127.0.0.1"}}
etcd: {local: {extraArgs: {listen-metrics-urls: "http://127.0.0.1:2381"}}}`)
	}
	if len(s.Flags) > 0 {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, flagsPatch(s.Flags))
	}
	for i, node := range s.Nodes {
		if !managed || !s.joinsLater(i) {
			config.Nodes = append(config.Nodes, node.kindNode(s.nodeName(i), managed))
		}
	}
	return config
}

func podSubnets(family protocol.IPFamily) string {
	return joinRanges(family, func(s protocol.Stack) netip.Prefix { return s.Pods })
}

// joinRanges lists one range of each stack, as kubeadm and kube-proxy take them.
func joinRanges(family protocol.IPFamily, pick func(protocol.Stack) netip.Prefix) string {
	var ranges []string
	for _, stack := range family.Stacks() {
		ranges = append(ranges, pick(stack).String())
	}
	return strings.Join(ranges, ",")
}

func (n NodeShape) kindNode(name string, managed bool) v1alpha4.Node {
	node := v1alpha4.Node{Role: v1alpha4.WorkerRole, Image: n.Image.Reference, Labels: n.Labels}
	kind := "JoinConfiguration"
	if protocol.IsControlPlane(name) {
		node.Role = v1alpha4.ControlPlaneRole
	}
	if name == protocol.ControlPlane {
		kind = "InitConfiguration"
	}
	register := func(field string) {
		node.KubeadmConfigPatches = append(node.KubeadmConfigPatches,
			fmt.Sprintf("kind: %s\nnodeRegistration: {%s}\n", kind, field))
	}
	if managed {
		register("name: " + name)
	}
	if n.Runtime == scenario.CRIO {
		register(fmt.Sprintf("criSocket: %q", n.criSocket()))
	}
	return node
}

func (n NodeShape) criSocket() string {
	if n.Runtime == scenario.CRIO {
		return "unix:///var/run/crio/crio.sock"
	}
	return "unix:///run/containerd/containerd.sock"
}
