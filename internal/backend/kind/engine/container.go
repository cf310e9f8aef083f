package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/clock"
)

// Container is a node or a side container.
type Container struct {
	Engine *Engine
	Name   string
	// Clock is nil unless it is on its cluster's own clock.
	Clock *clock.Member
}

// Create makes the container, and does not start it. host may be nil.
func (c Container) Create(ctx context.Context, config *container.Config, host *container.HostConfig) error {
	creating, done := c.Engine.Creating(ctx)
	defer done()
	options := client.ContainerCreateOptions{Name: c.Name, Config: config, HostConfig: host}
	_, err := c.Engine.API.ContainerCreate(creating, options)
	return err
}

// Exec runs a command as the container's user and returns its exit code.
func (c Container) Exec(ctx context.Context, streams machines.Streams, command ...string) (int, error) {
	created, err := c.Engine.API.ExecCreate(ctx, c.Name, client.ExecCreateOptions{
		Cmd: c.Clock.Command(command), AttachStdin: streams.Stdin != nil, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return 0, err
	}
	attached, err := c.Engine.API.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return 0, err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	if streams.Stdin != nil {
		go func() {
			_, _ = io.Copy(attached.Conn, streams.Stdin) // the command's own failure says more
			_ = attached.CloseWrite()
		}()
	}
	if _, err := stdcopy.StdCopy(streams.Stdout, streams.Stderr, attached.Reader); err != nil {
		return 0, errors.Join(ctx.Err(), err)
	}
	for {
		result, err := c.Engine.API.ExecInspect(ctx, created.ID, client.ExecInspectOptions{})
		if err != nil || !result.Running {
			return result.ExitCode, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Run returns a command's standard output, or a *machines.ExitError.
func (c Container) Run(ctx context.Context, command ...string) (string, error) {
	return machines.Output(ctx, c, command...)
}

// WriteFile writes a file in the container.
func (c Container) WriteFile(ctx context.Context, path, content string) error {
	return machines.WriteFile(ctx, c, path, content)
}

// Unpack extracts a tar archive at the container's root.
func (c Container) Unpack(ctx context.Context, archive io.Reader) error {
	_, err := c.Engine.API.CopyToContainer(ctx, c.Name,
		client.CopyToContainerOptions{DestinationPath: "/", Content: archive})
	return err
}

// CopyTo copies a file into a folder of another container. This one need not be running.
func (c Container) CopyTo(ctx context.Context, path string, to Container, folder string) error {
	source, err := c.Engine.API.CopyFromContainer(ctx, c.Name, client.CopyFromContainerOptions{SourcePath: path})
	if err != nil {
		return err
	}
	defer source.Content.Close()
	options := client.CopyToContainerOptions{DestinationPath: folder, Content: source.Content}
	_, err = c.Engine.API.CopyToContainer(ctx, to.Name, options)
	return err
}

// CreateVolume makes a volume that is removed with the container's site. It is labelled as kind labels its own.
func (c Container) CreateVolume(ctx context.Context) (name string, err error) {
	creating, done := c.Engine.Creating(ctx)
	defer done()
	options := client.VolumeCreateOptions{Name: c.Name, Labels: map[string]string{c.Name: "true"}}
	if _, err := c.Engine.API.VolumeCreate(creating, options); err != nil {
		return "", fmt.Errorf("creating a volume: %w", err)
	}
	return c.Name, nil
}

// Inspect returns the engine's view of the container.
func (c Container) Inspect(ctx context.Context) (container.InspectResponse, error) {
	result, err := c.Engine.API.ContainerInspect(ctx, c.Name, client.ContainerInspectOptions{})
	return result.Container, err
}

// State implements backend.Machine.
func (c Container) State(ctx context.Context) (machines.State, error) {
	info, err := c.Inspect(ctx)
	if err != nil {
		return machines.State{}, err
	}
	state := machines.State{
		Running: info.State.Running, Paused: info.State.Paused, ExitCode: info.State.ExitCode,
		StartedAt: info.State.StartedAt,
	}
	for _, endpoint := range info.NetworkSettings.Networks {
		state.Address, state.Address6 = endpoint.IPAddress, endpoint.GlobalIPv6Address
	}
	return state, nil
}

// FindAddresses returns those of the container on its one network.
func (c Container) FindAddresses(ctx context.Context, family protocol.IPFamily) (protocol.Addresses, error) {
	info, err := c.Inspect(ctx)
	if err != nil {
		return protocol.Addresses{}, err
	}
	for _, endpoint := range info.NetworkSettings.Networks {
		if endpoint.IPAddress.IsValid() && info.State.Running {
			return family.AddressesOf(endpoint.IPAddress, endpoint.GlobalIPv6Address), nil
		}
	}
	return protocol.Addresses{}, fmt.Errorf("%s is %s", c.Name, info.State.Status)
}

// Logs copies what the container has printed.
func (c Container) Logs(ctx context.Context, out io.Writer) error { return c.logs(ctx, out, false) }

// FollowLogs is Logs until the container stops.
func (c Container) FollowLogs(ctx context.Context, out io.Writer) error {
	return c.logs(ctx, out, true)
}

func (c Container) logs(ctx context.Context, out io.Writer, follow bool) error {
	info, err := c.Inspect(ctx)
	if err != nil {
		return err
	}
	logs, err := c.Engine.API.ContainerLogs(ctx, c.Name,
		client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: follow})
	if err != nil {
		return err
	}
	defer logs.Close()
	if info.Config.Tty {
		_, err = io.Copy(out, logs)
	} else {
		_, err = stdcopy.StdCopy(out, out, logs)
	}
	return err
}

// Start starts the container if it is stopped.
func (c Container) Start(ctx context.Context) error {
	if c.Clock != nil {
		if err := c.Deliver(ctx, File{clock.File, c.Clock.Offsets()}); err != nil {
			return fmt.Errorf("setting the clock of %s: %w", c.Name, err)
		}
	}
	if _, err := c.Engine.API.ContainerStart(ctx, c.Name, client.ContainerStartOptions{}); err != nil {
		return err
	}
	return c.Clock.Return(ctx)
}

// Stop asks the container to end, and kills it after grace.
func (c Container) Stop(ctx context.Context, grace time.Duration) error {
	options := client.ContainerStopOptions{Timeout: new(int(grace.Seconds()))}
	if grace == 0 {
		options.Signal = "SIGKILL"
	}
	c.Clock.Leave(true)
	_, err := c.Engine.API.ContainerStop(ctx, c.Name, options)
	return err
}

// SetPaused freezes or thaws the container.
func (c Container) SetPaused(ctx context.Context, paused bool) error {
	if paused {
		c.Clock.Leave(false)
		_, err := c.Engine.API.ContainerPause(ctx, c.Name, client.ContainerPauseOptions{})
		return err
	}
	if _, err := c.Engine.API.ContainerUnpause(ctx, c.Name, client.ContainerUnpauseOptions{}); err != nil {
		return err
	}
	return c.Clock.Return(ctx)
}
