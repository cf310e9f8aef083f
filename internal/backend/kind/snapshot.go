package kind

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/cache"
)

// snapshotFormat is part of each snapshot's key, so a change here only makes new snapshots.
const snapshotFormat = "1"

// kubeadm's certificates last a year, and a kubelet starts renewing its own after 255 days.
const snapshotLife = 180 * 24 * time.Hour

var errNoSnapshot = errors.New("there is no snapshot")

// snapshot is the initialised state of a cluster. It holds the cluster's keys.
type snapshot struct {
	Taken time.Time `json:"taken"`
	Admin []byte    `json:"admin"`
	// Checksum covers Admin and the states.
	Checksum string `json:"checksum"`

	states [][]byte
}

func (s *snapshot) checksum() string {
	hash := sha256.New()
	for _, content := range append([][]byte{s.Admin}, s.states...) {
		hash.Write(content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

type snapshotStore struct {
	cache *cache.Cache
	entry string
}

const snapshotIndex = "snapshot.json"

func stateFile(dir string, node int) string {
	return filepath.Join(dir, fmt.Sprintf("node%d.tar", node))
}

func (s snapshotStore) load(nodes int, now time.Time) (*snapshot, error) {
	dir := s.cache.Path(s.entry)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, errNoSnapshot
	}
	var saved snapshot
	index, err := os.ReadFile(filepath.Join(dir, snapshotIndex))
	err = errors.Join(err, json.Unmarshal(index, &saved))
	for i := range nodes {
		state, readErr := os.ReadFile(stateFile(dir, i))
		saved.states, err = append(saved.states, state), errors.Join(err, readErr)
	}
	switch age := now.Sub(saved.Taken); {
	case err != nil || saved.checksum() != saved.Checksum:
		return nil, errors.New("it is damaged")
	case age > snapshotLife:
		return nil, errors.New("its certificates are near their end")
	case age < 0:
		return nil, errors.New("it is from the future, so its certificates are not valid yet")
	}
	return &saved, nil
}

func (s snapshotStore) save(ctx context.Context, c *Cluster) error {
	admin, err := os.ReadFile(c.kubeconfig())
	if err != nil {
		return err
	}
	saved := &snapshot{Taken: time.Now(), Admin: admin, states: make([][]byte, len(c.nodes))}
	var suspended error
	if c.shape.balanced() {
		for _, node := range c.controlPlanes() {
			_, err := node.Run(ctx, protocol.AgentPath, "suspend-etcd")
			suspended = errors.Join(suspended, err) // only saving lets the others go on
		}
	}
	err = c.eachNode(func(i int, node *Node) error {
		state, err := node.Run(ctx, protocol.AgentPath, "save")
		saved.states[i] = []byte(state)
		return err
	})
	if err = errors.Join(suspended, err); err != nil {
		return err
	}
	return s.write(ctx, saved)
}

func (s snapshotStore) write(ctx context.Context, saved *snapshot) error {
	saved.Checksum = saved.checksum()
	if err := os.RemoveAll(s.cache.Path(s.entry)); err != nil {
		return err
	}
	_, err := s.cache.EntryFolder(ctx, s.entry, func(dir string) error {
		index, err := json.Marshal(saved)
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, snapshotIndex), index, 0o600))
		for i, state := range saved.states {
			err = errors.Join(err, os.WriteFile(stateFile(dir, i), state, 0o600))
		}
		return err
	})
	return err
}

// restore starts new nodes from their images, and hands each its saved state.
func (c *Cluster) restore(ctx context.Context, saved *snapshot) error {
	if err := c.eachNode(func(i int, _ *Node) error { return c.runNode(ctx, i) }); err != nil {
		return err
	}
	if err := c.findAddresses(ctx); err != nil {
		return err
	}
	if err := c.startBalancer(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.introduce(ctx, saved.states), c.connect(ctx, saved.Admin)); err != nil {
		return err
	}
	return c.awaitReady(ctx)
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
	creating, done := c.site.Engine.Creating(ctx)
	defer done()
	if c.site.Engine.Podman {
		// An anonymous volume of Podman's allows no devices or setuid programs, and every pod's files are in this one.
		volume, err := node.CreateVolume(creating)
		if err != nil {
			return err
		}
		config.Volumes, config.Env = nil, append(config.Env, "container=podman")
		host.Binds = append(host.Binds, volume+":/var:suid,exec,dev")
	}
	options := client.ContainerCreateOptions{Name: node.Name, Config: config, HostConfig: host}
	if _, err := c.site.Engine.API.ContainerCreate(creating, options); err != nil {
		return err
	}
	return node.Start(ctx)
}

func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}
