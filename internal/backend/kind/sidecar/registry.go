package sidecar

import (
	"context"
	"fmt"
	"maps"
	"net/netip"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/scenario"
)

// stock is an image for a registry to serve.
type stock struct {
	imageref.Ref
	// folder has it in a store.
	folder string
}

// prepareStock returns the images, and what stands in for any of them.
func prepareStock(ctx context.Context, b image.Builder, spec scenario.Registry) (all []stock, standIn string, _ error) {
	for _, name := range spec.Images {
		ref, err := imageref.Parse(name)
		if err != nil {
			return nil, "", err
		}
		item, source, found := stock{Ref: ref}, name, true
		if scenario.BuiltInImage(name) {
			source, found = b.OfficialBusybox(ctx, ":"+ref.Tag)
		}
		if found {
			item.folder, err = b.WorkloadAs(ctx, source, name)
		} else {
			item.folder, source, err = b.BusyboxStandIn(ctx)
			standIn = "the registry's busybox is " + source
		}
		if err != nil {
			return nil, "", err
		}
		all = append(all, item)
	}
	return all, standIn, nil
}

const (
	passwords      = "/etc/docker/registry/htpasswd"
	registryScript = `if [ "$` + protocol.RegistryUserEnv + `" ]; then
  printf %s "$` + protocol.RegistryPasswordEnv + `" | htpasswd -Bic ` + passwords + ` \
    "$` + protocol.RegistryUserEnv + `"
fi
exec docker-registry serve /etc/docker/registry/config.yml`
)

func registryEnv(spec scenario.Sidecar) map[string]string {
	env := map[string]string{}
	if r := spec.Registry; r.User != "" {
		env = map[string]string{
			protocol.RegistryUserEnv: r.User, protocol.RegistryPasswordEnv: r.Password,
			"REGISTRY_AUTH_HTPASSWD_REALM": spec.RegistryHost(), "REGISTRY_AUTH_HTPASSWD_PATH": passwords,
		}
	}
	maps.Copy(env, spec.Env)
	return env
}

// openRegistry fills a registry that serves, and tells each node where it is.
func (p Plan) openRegistry(ctx context.Context, c Cluster, s *Sidecar) error {
	for _, item := range p.stock {
		archive := engine.Archive(item.folder)
		err := s.Unpack(ctx, archive)
		archive.Close()
		if err == nil {
			name := scenario.NameInRegistry(item.Ref)
			_, err = s.Run(ctx, protocol.AgentPath, "push", item.Repository, item.Tag, name)
		}
		if err != nil {
			return fmt.Errorf("pushing %s: %w", item.Ref, err)
		}
	}
	// Naming it as the server leaves containerd no name to look up, and nothing to fall back to.
	hosts := fmt.Sprintf("server = %q\n\n[host.%[1]q]\ncapabilities = [\"pull\", \"resolve\"]\n",
		"http://"+netip.AddrPortFrom(s.Address, protocol.RegistryPort).String())
	for _, node := range c.Nodes {
		path := "/etc/containerd/certs.d/" + s.Spec.RegistryHost() + "/hosts.toml"
		if err := machines.WriteFile(ctx, node, path, hosts); err != nil {
			return fmt.Errorf("telling node %s of the registry: %w", node.Info().Name, err)
		}
	}
	return nil
}
