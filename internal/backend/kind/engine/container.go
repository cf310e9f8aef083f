package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// Container is a node or a side container.
type Container struct {
	Engine *Engine
	Name   string
}

// ExitError says that a command ran and failed.
type ExitError struct {
	Code   int
	Output string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", e.Code, strings.TrimSpace(e.Output)), ": ")
}

// Streams connects a command. Stdin may be nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Exec runs a command as the container's user and returns its exit code.
func (c Container) Exec(ctx context.Context, streams Streams, command ...string) (int, error) {
	created, err := c.Engine.API.ExecCreate(ctx, c.Name, client.ExecCreateOptions{
		Cmd: command, AttachStdin: streams.Stdin != nil, AttachStdout: true, AttachStderr: true,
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

// Run returns a command's standard output, or an *ExitError.
func (c Container) Run(ctx context.Context, command ...string) (string, error) {
	return c.RunWith(ctx, nil, command...)
}

// RunWith is Run with standard input.
func (c Container) RunWith(ctx context.Context, stdin io.Reader, command ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	code, err := c.Exec(ctx, Streams{Stdin: stdin, Stdout: &stdout, Stderr: &stderr}, command...)
	if err == nil && code != 0 {
		err = &ExitError{Code: code, Output: stdout.String() + stderr.String()}
	}
	return stdout.String(), err
}

// WriteFile writes through a process of the container, and so sees its tmpfs and inner mounts.
func (c Container) WriteFile(ctx context.Context, path, content string) error {
	_, err := c.RunWith(ctx, strings.NewReader(content), "sh", "-c", `mkdir -p "$(dirname "$1")" && cat >"$1"`, "sh", path)
	return err
}

// Unpack extracts a tar archive at the container's root.
func (c Container) Unpack(ctx context.Context, archive io.Reader) error {
	_, err := c.Engine.API.CopyToContainer(ctx, c.Name, client.CopyToContainerOptions{DestinationPath: "/", Content: archive})
	return err
}

// Inspect returns the engine's view of the container.
func (c Container) Inspect(ctx context.Context) (container.InspectResponse, error) {
	result, err := c.Engine.API.ContainerInspect(ctx, c.Name, client.ContainerInspectOptions{})
	return result.Container, err
}

// Address is the container's address on its one network.
func (c Container) Address(ctx context.Context) (netip.Addr, error) {
	info, err := c.Inspect(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	for _, endpoint := range info.NetworkSettings.Networks {
		if endpoint.IPAddress.IsValid() && info.State.Running {
			return endpoint.IPAddress, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("%s is %s", c.Name, info.State.Status)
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
	logs, err := c.Engine.API.ContainerLogs(ctx, c.Name, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: follow})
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
	_, err := c.Engine.API.ContainerStart(ctx, c.Name, client.ContainerStartOptions{})
	return err
}

// Stop asks the container to end, and kills it after grace.
func (c Container) Stop(ctx context.Context, grace time.Duration) error {
	options := client.ContainerStopOptions{Timeout: new(int(grace.Seconds()))}
	if grace == 0 {
		options.Signal = "SIGKILL"
	}
	_, err := c.Engine.API.ContainerStop(ctx, c.Name, options)
	return err
}

// SetPaused freezes or thaws the container.
func (c Container) SetPaused(ctx context.Context, paused bool) (err error) {
	if paused {
		_, err = c.Engine.API.ContainerPause(ctx, c.Name, client.ContainerPauseOptions{})
	} else {
		_, err = c.Engine.API.ContainerUnpause(ctx, c.Name, client.ContainerUnpauseOptions{})
	}
	return err
}
