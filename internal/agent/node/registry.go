//go:build linux

package node

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/store"
)

// registryAddress must agree with relapse-registry.socket.
const registryAddress = "127.0.0.1:10700"

// ServeRegistry serves the node's image store on the socket that systemd passes.
func ServeRegistry() error {
	listener, err := net.FileListener(os.NewFile(3, "socket"))
	if err != nil {
		return fmt.Errorf("taking the registry's socket: %w", err)
	}
	server := http.Server{Handler: store.Store(protocol.StoreDir), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

// MirrorRegistries points the runtimes at the store, for each registry that it has images of.
func MirrorRegistries(ctx context.Context) error {
	hosts, err := store.Store(protocol.StoreDir).Hosts()
	if err != nil {
		return err
	}
	var crio strings.Builder
	crio.WriteString("unqualified-search-registries = [\"docker.io\"]\n")
	for _, host := range hosts {
		fmt.Fprintf(&crio, "\n[[registry]]\nprefix = %q\nlocation = %q\ninsecure = true\n",
			host, registryAddress+"/"+host)
		// Naming the store as the server leaves containerd nothing to fall back to.
		mirror := fmt.Sprintf("http://%s/v2/%s", registryAddress, host)
		containerd := fmt.Sprintf("server = %q\noverride_path = true\n\n"+
			"[host.%[1]q]\ncapabilities = [\"pull\", \"resolve\"]\noverride_path = true\n", mirror)
		if err := writeFile("/etc/containerd/certs.d/"+host+"/hosts.toml", containerd); err != nil {
			return err
		}
	}
	if err := writeFile("/etc/containers/registries.conf", crio.String()); err != nil {
		return err
	}
	if findProcess("crio") != 0 {
		return run(ctx, "", "systemctl", "reload", "crio")
	}
	return nil
}
