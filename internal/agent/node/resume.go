//go:build linux

package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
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
func resume(ctx context.Context) error {
	err := poll(ctx, 20*time.Millisecond, func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:6443")
		return err == nil && conn.Close() == nil
	})
	if err == nil {
		go dropAPIServerLeases(ctx)
	}
	return err
}

// dropAPIServerLeases takes the saved address out of the `kubernetes` Service. If it fails, the
// lease runs out by itself, which relapse waits for.
func dropAPIServerLeases(ctx context.Context) {
	body, _ := json.Marshal(struct { // plain data
		From []byte `json:"key"`
		To   []byte `json:"range_end"`
	}{[]byte("/registry/masterleases/"), []byte("/registry/masterleases0")})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:2379/v3/kv/deleterange",
		bytes.NewReader(body))
	if err != nil {
		return
	}
	if response, err := probeClient.Do(request); err == nil {
		_ = response.Body.Close()
	}
}
