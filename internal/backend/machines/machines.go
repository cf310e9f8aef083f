// Package machines runs commands in nodes and side containers. It is apart from package backend, so that
// images can be built before the Kubernetes libraries have been compiled.
package machines

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"
)

// State is a machine at one moment.
type State struct {
	Running, Paused bool
	ExitCode        int
	// StartedAt changes with each start.
	StartedAt string
	// Address is valid while it runs, and so is Address6 on a network with IPv6.
	Address, Address6 netip.Addr
}

// Problem says why a machine cannot serve, or nothing.
func (s State) Problem() string {
	switch {
	case s.Paused:
		return "is paused"
	case !s.Running:
		return fmt.Sprintf("has exited with status %d", s.ExitCode)
	}
	return ""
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
