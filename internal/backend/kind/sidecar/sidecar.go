// Package sidecar runs a scenario's side containers on its cluster's network, through testcontainers.
package sidecar

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/relapse-project/relapse/fixtures/kubeapi"
	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/backend/kind/stall"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Plan is a side container whose image is at hand.
type Plan struct {
	// StandIn names what replaces an image that could not be had or run.
	StandIn string

	image, agent string
	// entrypoint is the image's own, with its command.
	entrypoint []string
	// stock is what a registry serves.
	stock []stock
}

// Sidecar is a running side container. It is removed with its cluster.
type Sidecar struct {
	engine.Container
	Spec scenario.Sidecar
	protocol.Addresses
}

// Cluster is what a side container needs to know of its cluster.
type Cluster struct {
	Site     *engine.Site
	Nodes    []backend.Machine
	IPFamily protocol.IPFamily
	// Balancer is valid if the cluster has one.
	Balancer netip.Addr
	// Clock is nil if the cluster has the host's.
	Clock *clock.Clock
	// Token and CA are set for a side container with apiAccess.
	Token, CA []byte
}

// Prepare builds or finds the image, so that a missing one fails before any cluster starts.
func Prepare(ctx context.Context, b image.Builder, spec scenario.Sidecar) (Plan, error) {
	var plan Plan
	var built image.Image
	var err error
	switch {
	case spec.NFS != nil:
		built, err = b.NFS(ctx)
	case spec.Registry != nil:
		if plan.stock, plan.StandIn, err = prepareStock(ctx, b, *spec.Registry); err == nil {
			built, err = b.Registry(ctx)
		}
	case spec.Host == "modern":
		built, err = b.Base(ctx) // it has a current logger and journald
	case spec.Host == "el7":
		built, plan.StandIn, err = b.EL7Host(ctx)
	default:
		info, obtainErr := b.Engine.Obtain(ctx, spec.Image)
		if err = obtainErr; err == nil {
			built.ID, plan.entrypoint = info.ID, slices.Concat(info.Config.Entrypoint, info.Config.Cmd)
		}
	}
	if plan.image = built.ID; err == nil {
		plan.agent, err = b.Agent(ctx)
	}
	if err != nil {
		return plan, fmt.Errorf("side container %s: %w", spec.Name, err)
	}
	return plan, nil
}

// ImageID identifies the image, and those that it serves.
func (p Plan) ImageID() string {
	id := p.image
	for _, item := range p.stock {
		id += " " + filepath.Base(item.folder)
	}
	return id
}

// journald needs no systemd round it, and so the container no privilege.
const hostScript = `rm -f /etc/machine-id; tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
mkdir -p /run/systemd/journal; ln -sf /run/systemd/journal/dev-log /dev/log; exec /usr/lib/systemd/systemd-journald`

// Start starts the container and waits until it serves.
func (p Plan) Start(ctx context.Context, c Cluster, spec scenario.Sidecar) (*Sidecar, error) {
	s := &Sidecar{Container: c.Site.Container(engine.SidecarPrefix + spec.Name), Spec: spec}
	request, err := p.request(c, s)
	if err == nil {
		err = run(ctx, c.Site, request)
	}
	if err == nil {
		s.Addresses, err = s.FindAddresses(ctx, c.IPFamily)
	}
	if err == nil {
		err = s.WaitReady(ctx)
	}
	if err == nil && spec.Registry != nil {
		err = p.openRegistry(ctx, c, s)
	}
	if err == nil && c.Clock != nil {
		// The trial learns that the clock is lost.
		s.Clock, _ = c.Clock.Add(ctx, engine.SidecarPrefix+spec.Name, s.Container)
	}
	if err != nil {
		var logs strings.Builder
		_ = s.Logs(ctx, &logs) // it may never have been created
		return nil, fmt.Errorf("starting side container %s: %w\n%s", spec.Name, err, command.Tail(logs.String(), 10))
	}
	return s, nil
}

func (p Plan) request(c Cluster, s *Sidecar) (testcontainers.ContainerRequest, error) {
	request := testcontainers.ContainerRequest{
		Name: s.Name, Image: p.image, Env: s.Spec.Env, Networks: []string{c.Site.Name},
		Entrypoint: []string{protocol.AgentPath, "seal"}, Cmd: p.entrypoint,
		Files: []testcontainers.ContainerFile{
			{HostFilePath: p.agent, ContainerFilePath: protocol.AgentPath, FileMode: 0o755},
		},
		// Sealing changes routes, which takes root.
		ConfigModifier: func(config *container.Config) { config.Hostname, config.User = s.Spec.Name, "0" },
	}
	capabilities, tmpfs := []string{"NET_ADMIN"}, map[string]string{}
	switch {
	case s.Spec.NFS != nil:
		var exports []protocol.Export
		for _, export := range s.Spec.NFS.Exports {
			exports = append(exports, protocol.Export{Path: export.Path, Clients: export.Clients, Files: export.Files})
		}
		encoded, err := json.Marshal(exports)
		if err != nil {
			return request, err
		}
		request.Cmd = []string{protocol.AgentPath, "nfs-server", string(encoded)}
		request.WaitingFor = wait.ForLog("NFS SERVER INITIALIZED").WithStartupTimeout(s.Engine.Stretch(startLimit))
		// ganesha opens files by handle, which the container's own overlay cannot do.
		capabilities, tmpfs["/exports"] = append(capabilities, "DAC_READ_SEARCH", "SYS_ADMIN"), "size=256m"
	case s.Spec.Registry != nil:
		request.Cmd, request.Env = []string{"sh", "-ec", registryScript}, registryEnv(s.Spec)
	case s.Spec.Host != "":
		request.Cmd = []string{"sh", "-c", hostScript}
	case len(s.Spec.Command) > 0:
		request.Cmd = s.Spec.Command
	}
	if c.Clock != nil {
		capabilities = append(capabilities, "SYS_PTRACE")
		request.Files = append(request.Files, testcontainers.ContainerFile{
			Reader: bytes.NewReader(c.Clock.Offsets()), ContainerFilePath: clock.File, FileMode: 0o600,
		})
	}
	// Told of no port, testcontainers publishes the image's own on every interface. So it is told of one, for loopback.
	discard := network.MustParsePort("9/tcp")
	request.ExposedPorts = []string{discard.String()}
	request.HostConfigModifier = func(host *container.HostConfig) {
		host.PortBindings = network.PortMap{discard: {{HostIP: netip.MustParseAddr("127.0.0.1")}}}
		host.CapAdd, host.Tmpfs = capabilities, tmpfs
		host.NetworkMode = container.NetworkMode(c.Site.Name)
		// The engine's resolver then has nowhere to forward to.
		host.DNS = []netip.Addr{netip.MustParseAddr("127.0.0.1")}
		host.LogConfig = container.LogConfig{Type: "json-file"} // whatever the engine's default, logs are evidence
		for _, node := range c.Nodes {
			host.ExtraHosts = append(host.ExtraHosts, fmt.Sprintf("%s:%s", node.Info().Name, node.Info().Address))
		}
		if c.Balancer.IsValid() {
			host.ExtraHosts = append(host.ExtraHosts, fmt.Sprintf("%s:%s", protocol.LoadBalancer, c.Balancer))
		}
	}
	if !s.Spec.APIAccess {
		return request, nil
	}
	for name, content := range map[string][]byte{"token": c.Token, "ca.crt": c.CA} {
		request.Files = append(request.Files, testcontainers.ContainerFile{
			Reader: bytes.NewReader(content), ContainerFilePath: kubeapi.CredentialsDir + "/" + name, FileMode: 0o644,
		})
	}
	return request, nil
}

// Info implements backend.Machine.
func (s *Sidecar) Info() backend.MachineInfo {
	return backend.MachineInfo{Name: s.Spec.Name, Container: s.Name, Addresses: s.Addresses}
}

// WaitReady waits until the container's service answers.
func (s *Sidecar) WaitReady(ctx context.Context) error {
	return stall.Wait(ctx, s.Engine.Stretch(startLimit), s.milestones, s.awaitService)
}

// startLimit is how long a side container may be silent before it serves, on an ordinary host.
const startLimit = 2 * time.Minute

// digits are left out of a milestone, so that a retry which is logged with its time is no news.
var digits = regexp.MustCompile(`\d+`)

// milestones takes each new kind of line in the log for progress.
func (s *Sidecar) milestones(ctx context.Context) []string {
	var logs strings.Builder
	_ = s.Logs(ctx, &logs) // no log is no progress
	return strings.Split(digits.ReplaceAllString(logs.String(), ""), "\n")
}

func (s *Sidecar) awaitService(ctx context.Context) error {
	port := s.Spec.Port
	if s.Spec.NFS != nil {
		port = cmp.Or(port, 2049)
	} else if s.Spec.Registry != nil {
		port = protocol.RegistryPort
	}
	var stopped error
	err := kube.Poll(ctx, 50*time.Millisecond, func() (err error) {
		if stopped = s.checkRunning(ctx); stopped != nil {
			return nil
		}
		if s.Spec.Host != "" {
			_, err = s.Run(ctx, "sh", "-c", "test -S /dev/log && journalctl -q -n 1 | grep -q .")
		}
		if port != 0 && err == nil {
			_, err = s.Run(ctx, protocol.AgentPath, "dial", netip.AddrPortFrom(s.Address, uint16(port)).String())
		}
		return err
	})
	return errors.Join(stopped, err)
}

func (s *Sidecar) checkRunning(ctx context.Context) error {
	state, err := s.State(ctx)
	if err == nil && state.Problem() != "" {
		err = errors.New("it " + state.Problem())
	}
	return err
}
