//go:build linux

package node

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// A restored node starts etcd and the API server first. The other static pods wait in parkedDir meanwhile.
const manifestsDir, parkedDir = "/etc/kubernetes/manifests", "/etc/kubernetes"

func moveClients(from, to string) (err error) {
	for _, file := range []string{"kube-controller-manager.yaml", "kube-scheduler.yaml"} {
		err = errors.Join(err, os.Rename(filepath.Join(from, file), filepath.Join(to, file)))
	}
	return err
}

// resume returns once a restored API server has opened its port. It knows the kubelet from the
// first, and the port holds a call until it can answer, so the two can start side by side.
func resume(ctx context.Context, spec protocol.NodeSpec) error {
	err := poll(ctx, 20*time.Millisecond, func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:6443")
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		return err
	}
	// If any of this fails, the saved leases run out by themselves, which relapse waits for.
	if etcd, err := localEtcd(spec); err == nil {
		go etcd.dropAPIServerLeases(ctx, spec)
		if spec.Balanced() && spec.Name == protocol.ControlPlane {
			go etcd.dropLeaderLeases(ctx)
		}
	}
	return nil
}

// dropAPIServerLeases takes the saved addresses out of the `kubernetes` Service.
func (g etcdGateway) dropAPIServerLeases(ctx context.Context, spec protocol.NodeSpec) {
	const prefix = "/registry/masterleases/"
	all := keyRange{From: []byte(prefix), To: []byte("/registry/masterleases0")}
	if !spec.Balanced() {
		_ = g.call(ctx, "kv/deleterange", all, nil)
		return
	}
	// The other API servers may have written theirs by now. etcd answers once most of its members are there.
	var found struct{ Kvs []struct{ Key []byte } }
	_ = poll(ctx, 100*time.Millisecond, func() bool { return g.call(ctx, "kv/range", all, &found) == nil })
	for _, lease := range found.Kvs {
		if !spec.IsAPIServer(strings.TrimPrefix(string(lease.Key), prefix)) {
			_ = g.call(ctx, "kv/deleterange", keyRange{From: lease.Key}, nil)
		}
	}
}

// dropLeaderLeases lets a candidate lead at its first try, and not after 15 seconds.
func (g etcdGateway) dropLeaderLeases(ctx context.Context) {
	for _, name := range []string{"kube-controller-manager", "kube-scheduler"} {
		lease := keyRange{From: []byte("/registry/leases/kube-system/" + name)}
		_ = poll(ctx, 100*time.Millisecond, func() bool { return g.call(ctx, "kv/deleterange", lease, nil) == nil })
	}
}
