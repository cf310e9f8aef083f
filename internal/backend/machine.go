package backend

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"time"
)

// Machine is a node or a side container.
type Machine interface {
	Info() MachineInfo
	// Exec runs a command as root and returns its exit code.
	Exec(ctx context.Context, streams Streams, command ...string) (int, error)
	// Logs copies what the machine has printed. FollowLogs goes on until it stops.
	Logs(ctx context.Context, out io.Writer) error
	FollowLogs(ctx context.Context, out io.Writer) error

	State(ctx context.Context) (MachineState, error)
	Start(ctx context.Context) error
	// Stop asks the machine to end, and kills it after grace.
	Stop(ctx context.Context, grace time.Duration) error
	SetPaused(ctx context.Context, paused bool) error
}

// Sidecar is a side container.
type Sidecar interface {
	Machine
	// WaitReady waits until its service answers.
	WaitReady(ctx context.Context) error
}

// MachineInfo is what does not change about a machine.
type MachineInfo struct {
	// Name is the name in the scenario, and Container the name in the engine.
	Name, Container string
	Address         netip.Addr
	// RuntimeUnit is the systemd unit of a node's container runtime.
	RuntimeUnit string
	// RuntimeVersion is the version of that runtime as the node reports it, such as 2.1.4.
	RuntimeVersion string
}

// MachineState is a machine at one moment.
type MachineState struct {
	Running, Paused bool
	ExitCode        int
	// StartedAt changes with each start.
	StartedAt string
	// Address is valid while it runs.
	Address netip.Addr
}

// Streams connects a command. Stdin may be nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ExitError says that a command ran and failed.
type ExitError struct {
	Code   int
	Output string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", e.Code, strings.TrimSpace(e.Output)), ": ")
}

// Execer runs commands.
type Execer interface {
	Exec(ctx context.Context, streams Streams, command ...string) (int, error)
}

// Output returns a command's standard output, or an *ExitError.
func Output(ctx context.Context, m Execer, command ...string) (string, error) {
	return output(ctx, m, nil, command)
}

// WriteFile writes through a process of the machine, and so sees its tmpfs and inner mounts.
func WriteFile(ctx context.Context, m Execer, path, content string) error {
	command := []string{"sh", "-c", `mkdir -p "$(dirname "$1")" && cat >"$1"`, "sh", path}
	_, err := output(ctx, m, strings.NewReader(content), command)
	return err
}

func output(ctx context.Context, m Execer, stdin io.Reader, command []string) (string, error) {
	var stdout, stderr bytes.Buffer
	code, err := m.Exec(ctx, Streams{Stdin: stdin, Stdout: &stdout, Stderr: &stderr}, command...)
	if err == nil && code != 0 {
		err = &ExitError{Code: code, Output: stdout.String() + stderr.String()}
	}
	return stdout.String(), err
}

// FindNode finds a node by name. No name means where workloads run: the first worker, or the only node.
func FindNode(c Cluster, name string) (Machine, error) {
	nodes := c.Nodes()
	if name == "" && len(nodes) > 0 {
		return nodes[min(1, len(nodes)-1)], nil
	}
	return find(nodes, "node", name)
}

// FindSidecar finds a side container by name.
func FindSidecar(sidecars []Sidecar, name string) (Sidecar, error) {
	return find(sidecars, "side container", name)
}

func find[M Machine](machines []M, what, name string) (none M, err error) {
	for _, m := range machines {
		if m.Info().Name == name {
			return m, nil
		}
	}
	return none, fmt.Errorf("there is no %s %q", what, name)
}
