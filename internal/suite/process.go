package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Place is where a command runs.
type Place struct {
	backend.Tools
	// Dir is private to the run. Log is the file for all that the command prints.
	Dir, Log string
	// Namespace is that of the command's context.
	Namespace, Kubernetes string
	// Limit is how long it may take.
	Limit time.Duration
	// Printed gets each line, with its secrets.
	Printed func(line string)
}

// Process is a command that has started. Wait must be called.
type Process struct {
	place  Place
	cmd    *exec.Cmd
	family family
	relay  *relay
	output *output
}

// Start starts a command that ForRun has returned.
func (c *Command) Start(ctx context.Context, place Place) (*Process, error) {
	p := &Process{place: place, family: family{mark: "RELAPSE_RUN=" + cache.NewID()}}
	script := fmt.Sprintf("#!/bin/sh\ntrue >>%s\nexec %s \"$@\"\n",
		shellescape.Quote(p.kubectlMark()), shellescape.Quote(place.Kubectl))
	err := os.WriteFile(filepath.Join(place.Bin, "kubectl"), []byte(script), 0o700)
	if err != nil {
		return nil, fmt.Errorf("giving the command its kubectl: %w", err)
	}
	if p.relay, err = relayTo(ctx, place, c.secrets); err != nil {
		return nil, fmt.Errorf("giving the command its kubeconfig: %w", err)
	}
	// Wait ends it, and gives it time to clean up.
	p.cmd = exec.CommandContext(context.WithoutCancel(ctx), c.program(place), c.Words[1:]...)
	p.cmd.Env = append(c.environment(place), p.family.mark)
	// In a session of its own, it gets a terminal's Ctrl-C once, from us, and can still read that terminal.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if c.Stdin != nil {
		p.cmd.Stdin = c.Stdin
	}
	if p.output, err = c.capture(p.cmd, place); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		p.close()
		return nil, notStarted(err)
	}
	p.family.leader = p.cmd.Process.Pid
	return p, nil
}

func notStarted(err error) error {
	if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("the command could not start: %w; if it is a script, check its #! line", err)
	}
	return fmt.Errorf("the command could not start: %w", err)
}

// kubectlMark is there once the release's kubectl has been run, which need not connect to anything.
func (p *Process) kubectlMark() string { return filepath.Join(p.place.Dir, "kubectl-was-run") }

// Connected is closed once the command has connected to the API server.
func (p *Process) Connected() <-chan struct{} { return p.relay.connected }

// Wait returns once the command and all that it started have ended. If ctx ends first, they get the signal that
// ended it, or else SIGTERM. ended is called as soon as the command itself has.
func (p *Process) Wait(ctx context.Context, ended func()) timeline.Exit {
	exited := make(chan struct{})
	go func() {
		_ = p.cmd.Wait() // ProcessState has it
		ended()
		close(exited)
	}()
	var exit timeline.Exit
	select {
	case <-exited:
		exit.LeftBehind = p.family.end(syscall.SIGTERM, leftoverGrace)
	case <-time.After(p.place.Limit):
		exit.TimedOut = p.place.Limit
		p.family.end(syscall.SIGTERM, grace)
	case <-ctx.Done():
		p.stop(interrupt.Signal(ctx), exited)
	}
	<-exited
	p.close()
	exit.Code, exit.Connections = p.cmd.ProcessState.ExitCode(), int(p.relay.count.Load())
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		exit.Code, exit.Signal = 128+int(status.Signal()), unix.SignalName(status.Signal())
	}
	_, err := os.Stat(p.kubectlMark())
	exit.RanKubectl, exit.Refused = err == nil, p.place.Refused()
	return exit
}

// stop follows any other signal with SIGTERM once the command has ended, since a shell's background jobs ignore SIGINT.
func (p *Process) stop(signal syscall.Signal, exited <-chan struct{}) {
	deadline := time.Now().Add(grace)
	if signal != syscall.SIGTERM {
		send(p.family.members(), signal)
		select {
		case <-exited:
		case <-time.After(grace):
		}
	}
	p.family.end(syscall.SIGTERM, time.Until(deadline))
}

func (p *Process) close() {
	p.output.close()
	p.relay.close()
}
