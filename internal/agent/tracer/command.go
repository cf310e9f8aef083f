//go:build linux

// Package tracer puts all processes of a container on a clock that can be set, and leaves their programs unchanged.
//
// One process traces all the others, as a debugger does. Before a new program's first instruction, it gives that
// process a private copy of the vDSO, which adds an offset to each reading of the time. It ends each wait whose timeout
// has come by that clock, and says when no thread has work to do. It never sets the kernel's own clocks.
package tracer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// Dir is the folder with a clock's offsets and its tracer's socket.
type Dir string

// Own is the clock of this container.
const Own = Dir(protocol.ClockDir)

const (
	socketFile, problemFile = "socket", "problem"
	// startLimit is how long a command waits for the tracer of a container that is starting.
	startLimit = 2 * time.Minute
)

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

func (d Dir) suspension(tid int) string { return d.path(fmt.Sprint("suspended-", tid)) }

// Suspended says whether a signal has stopped a traced thread. The kernel shows that like any brief stop for the
// tracer.
func (d Dir) Suspended(tid int) bool {
	_, err := os.Stat(d.suspension(tid))
	return err == nil
}

// Boot makes a container's first process into program. If the container has a clock, it starts the tracer first.
// Where the host does not allow that, the program runs on the host's clock, and Relay says why.
func (d Dir) Boot(ctx context.Context, program string, command []string) error {
	if _, err := os.Stat(d.path(protocol.ClockFile)); err == nil {
		if err := d.startTracer(ctx); err != nil {
			_ = os.WriteFile(d.path(problemFile), []byte(err.Error()), 0o644) // without it, Relay fails later
		}
	}
	return unix.Exec(program, command, os.Environ())
}

func (d Dir) startTracer(ctx context.Context) error {
	if allowed, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_SYS_PTRACE, 0, 0, 0); allowed != 1 {
		return errors.New("the host does not give containers CAP_SYS_PTRACE")
	}
	stale, _ := filepath.Glob(d.path("suspended-*")) // the pattern is valid
	for _, path := range append(stale, d.path(socketFile)) {
		_ = os.Remove(path) // there is none before the first reboot
	}
	problems, err := os.Create(d.path(problemFile))
	if err != nil {
		return err
	}
	defer problems.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "/proc/self/exe", "clock", "trace", string(d))
	cmd.Args[0] = "@relapse-clock" // as it shuts down, systemd spares a process with such a name
	cmd.Stderr, cmd.SysProcAttr = problems, &unix.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := d.join(ctx); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return nil
}

// Run becomes a command that is on the clock. What the engine starts in a container does not descend from its first
// process.
func (d Dir) Run(ctx context.Context, command []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	if err := d.join(ctx); err != nil {
		return fmt.Errorf("joining the cluster's clock: %w", err)
	}
	return unix.Exec(program, command, os.Environ())
}

// join has this thread traced, with all that it starts. The caller stays on the thread.
func (d Dir) join(ctx context.Context) error {
	runtime.LockOSThread()
	conn, err := d.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var state protocol.ClockState
	if err := json.NewEncoder(conn).Encode(protocol.ClockRequest{Join: unix.Gettid()}); err != nil {
		return err
	}
	if err := json.NewDecoder(conn).Decode(&state); err != nil {
		return err
	}
	if state.Lost != "" {
		return errors.New(state.Lost)
	}
	return installFilter()
}

// Relay passes protocol.ClockRequests to the tracer, and its answers back, until either side hangs up.
func (d Dir) Relay(ctx context.Context, in io.Reader, out io.Writer) error {
	conn, err := d.dial(ctx)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, in)
		_ = conn.Close()
	}()
	_, _ = io.Copy(out, conn) // it ends only in a failure, and the tracer's own words say more
	return d.problem()
}

func (d Dir) problem() error {
	text, _ := os.ReadFile(d.path(problemFile)) // no file is no problem
	if first, _, _ := strings.Cut(string(text), "\n"); first != "" {
		return errors.New(first)
	}
	return nil
}

func (d Dir) dial(ctx context.Context) (net.Conn, error) {
	for deadline := time.Now().Add(startLimit); ; time.Sleep(2 * time.Millisecond) {
		if err := d.problem(); err != nil {
			return nil, err
		}
		conn, err := new(net.Dialer).DialContext(ctx, "unix", d.path(socketFile))
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return conn, err
		}
	}
}
