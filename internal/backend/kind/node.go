package kind

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Node is one node.
type Node struct {
	engine.Container
	// NodeName is its name in the cluster; Name is its container's.
	NodeName string
	protocol.Addresses
	Runtime string
	// RuntimeVersion is known once the cluster is ready.
	RuntimeVersion string
}

// Info implements backend.Machine.
func (n *Node) Info() backend.MachineInfo {
	info := backend.MachineInfo{
		Name: n.NodeName, Container: n.Name, Addresses: n.Addresses,
		RuntimeUnit: "containerd", RuntimeVersion: n.RuntimeVersion,
	}
	if n.Runtime == scenario.CRIO {
		info.RuntimeUnit = "crio"
	}
	return info
}

// onDeviceMapper matches the storage on which a kubelet may have to find its disk under /dev/mapper.
var onDeviceMapper = regexp.MustCompile(`btrfs|zfs|xfs|devicemapper`)

// runNode starts a node's container as kind does.
func (c *Cluster) runNode(ctx context.Context, index int) error {
	node := c.nodes[index]
	config := &container.Config{
		Image: c.shape.Nodes[index].Image.ID, Hostname: node.Name, Tty: true, Volumes: map[string]struct{}{"/var": {}},
	}
	role := "worker"
	if index == 0 {
		role = "control-plane"
	}
	// By these, `kind load` finds the nodes. kind would not make a cluster that has any already.
	if !c.shape.joinsLater(index) {
		config.Labels = map[string]string{"io.x-k8s.kind.cluster": c.site.Name, "io.x-k8s.kind.role": role}
	}
	host := &container.HostConfig{
		Privileged: true, SecurityOpt: []string{"seccomp=unconfined", "apparmor=unconfined"}, Init: new(false),
		UsernsMode:   "host",
		CgroupnsMode: container.CgroupnsModePrivate, NetworkMode: container.NetworkMode(c.site.Name),
		Tmpfs: map[string]string{"/tmp": "", "/run": ""}, Binds: []string{"/lib/modules:/lib/modules:ro"},
	}
	if c.shape.IPFamily.HasIPv6() {
		host.Sysctls = map[string]string{"net.ipv6.conf.all.disable_ipv6": "0"}
	}
	if info := c.site.Engine.Info(); onDeviceMapper.MatchString(fmt.Sprint(info.Driver, info.DriverStatus)) {
		host.Binds = append(host.Binds, "/dev/mapper:/dev/mapper")
	}
	if protocol.IsControlPlane(node.NodeName) {
		config.Env = []string{"KUBECONFIG=" + protocol.AdminKubeconfig}
	}
	if index == 0 {
		if err := publishAPI(ctx, config, host); err != nil {
			return err
		}
	}
	if c.site.Engine.Podman {
		// An anonymous volume of Podman's allows no devices or setuid programs, and every pod's files are in this one.
		volume, err := node.CreateVolume(ctx)
		if err != nil {
			return err
		}
		config.Volumes, config.Env = nil, append(config.Env, "container=podman")
		host.Binds = append(host.Binds, volume+":/var:suid,exec,dev")
	}
	if err := node.Create(ctx, config, host); err != nil {
		return err
	}
	return node.Start(ctx)
}

// publishAPI names the port itself, since the engine would pick another after a reboot.
func publishAPI(ctx context.Context, config *container.Config, host *container.HostConfig) error {
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	config.ExposedPorts = network.PortSet{apiPort: {}}
	host.PortBindings = network.PortMap{apiPort: {{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: port}}}
	return free.Close()
}
