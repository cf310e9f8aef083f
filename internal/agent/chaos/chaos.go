//go:build linux

// Package chaos has the faults that take a process on a node.
package chaos

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// Run does one of these:
//
//	start ID JSON   start a fault in the background, and return once it is in effect
//	stop ID         end it, and return once it is undone
//	look ID         print its protocol.Report
//	kill ID...      kill the processes of containers
//	pid ID          print a process of a pod or a container
//	address UID     print a pod's addresses, as soon as it has any
//	knock ADDRESS   send a packet that tries a traffic fault
func Run(ctx context.Context, args []string) error {
	switch verb, args := args[0], args[1:]; {
	case verb == "start" && len(args) == 2:
		return start(ctx, args)
	case verb == "serve" && len(args) == 2:
		return serve(ctx, args[0], args[1])
	case verb == "stop" && len(args) == 1:
		return stop(ctx, args[0])
	case verb == "look" && len(args) == 1:
		return look(ctx, args[0])
	case verb == "address" && len(args) == 1:
		return printAddress(ctx, args[0])
	case verb == "knock" && len(args) == 1:
		return knock(ctx, args[0])
	case verb == "kill":
		return kill(ctx, args)
	case verb == "burn" && len(args) == 2:
		return burn(args[0], args[1])
	case verb == "pid" && len(args) == 1 && len(processesOf(args[0])) > 0:
		fmt.Println(processesOf(args[0])[0])
		return nil
	case verb == "pid":
		return errors.New("the pod has no process")
	}
	return fmt.Errorf("unknown command or wrong arguments: %q", args)
}

const inEffect = "in effect"

func pidFile(id string) string { return "/run/relapse-fault-" + id + ".pid" }

func start(ctx context.Context, args []string) error {
	server := exec.CommandContext(context.WithoutCancel(ctx), protocol.AgentPath,
		append([]string{"chaos", "serve"}, args...)...)
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		return err
	}
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); said = append(said, lines.Text()) {
		if lines.Text() == inEffect {
			return nil
		}
	}
	return errors.New(strings.TrimPrefix(strings.Join(said, "\n"), "relapse-agent: "))
}

// fault is in effect. undo ends it, and serveOpen, if set, then serves what is still open.
type fault struct {
	undo      func() error
	serveOpen func()
	// look is nil if there is no more to say than that its process lives.
	look func() protocol.Report
}

// socketName is abstract, and so is gone with the process.
func socketName(id string) string { return "@relapse-fault-" + id }

func (f fault) answerLooks(looks net.Listener) {
	for {
		conn, err := looks.Accept()
		if err != nil {
			return
		}
		var report protocol.Report
		if f.look != nil {
			report = f.look()
		}
		_, _ = json.NewEncoder(conn).Encode(report), conn.Close() // the reader reports it
	}
}

func look(ctx context.Context, id string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socketName(id))
	if errors.Is(err, syscall.ECONNREFUSED) {
		return json.NewEncoder(os.Stdout).Encode(protocol.Report{Lapsed: "the process that kept it up has ended"})
	} else if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.Copy(os.Stdout, conn)
	return err
}

func serve(ctx context.Context, id, text string) error {
	var spec protocol.Chaos
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // nobody reads its output for long
	stopped, release := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer release()
	looks, err := new(net.ListenConfig).Listen(ctx, "unix", socketName(id))
	if err != nil {
		return err
	}
	if err := os.WriteFile(pidFile(id), fmt.Append(nil, os.Getpid()), 0o600); err != nil {
		return err
	}
	f, err := begin(ctx, id, spec)
	if err != nil {
		return errors.Join(err, os.Remove(pidFile(id)))
	}
	go f.answerLooks(looks)
	fmt.Println(inEffect)
	<-stopped.Done()
	if err := errors.Join(looks.Close(), f.undo()); err != nil {
		return errors.Join(err, os.WriteFile(pidFile(id), []byte(err.Error()), 0o600))
	}
	if err = os.Remove(pidFile(id)); f.serveOpen != nil {
		f.serveOpen()
	}
	return err
}

func begin(ctx context.Context, id string, spec protocol.Chaos) (fault, error) {
	switch {
	case spec.Hold != nil:
		return holdPackets(ctx, *spec.Hold)
	case spec.Fill != nil:
		return fillFolder(ctx, *spec.Fill)
	case spec.DNS != nil:
		return spoilNames(ctx, id, *spec.DNS)
	case spec.Stress != nil:
		return stress(ctx, *spec.Stress)
	case spec.IO != nil:
		return spoilFolder(*spec.IO)
	}
	return fault{}, errors.New("no fault was given")
}

// stop is safe for a fault that never started.
func stop(ctx context.Context, id string) error {
	for signal := syscall.SIGTERM; ctx.Err() == nil; signal = 0 {
		content, err := os.ReadFile(pidFile(id))
		if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		pid, notNumber := strconv.Atoi(string(content))
		if notNumber != nil && len(content) > 0 {
			return errors.New(string(content))
		}
		if notNumber == nil && syscall.Kill(pid, signal) != nil {
			return os.RemoveAll(pidFile(id)) // it has died, and its fault with it
		}
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err()
}
