package fake

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
)

const runtimeUnit = "containerd"

// Machine is a node or a side container.
type Machine struct {
	Cluster *Cluster

	info       backend.MachineInfo
	components []string
	lines      stream[protocol.Line]

	mu    sync.Mutex
	state machines.State
	// life ends the commands when the machine stops.
	life     context.Context //nolint:containedctx // it is the machine's, and no call's
	halt     context.CancelFunc
	lastPID  int
	pids     map[string]int
	problems map[string]string
}

func (m *Machine) boot() {
	m.mu.Lock()
	m.life, m.halt = context.WithCancel(context.Background())
	m.state = machines.State{Running: true, StartedAt: time.Now().String()}
	m.state.Address, m.state.Address6 = m.info.AddressIn(protocol.IPv4), m.info.AddressIn(protocol.IPv6)
	m.mu.Unlock()
	for _, name := range m.components {
		m.Restart(name)
	}
}

// Restart gives a component a new, healthy process.
func (m *Machine) Restart(component string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastPID++
	m.pids[component], m.problems[component] = m.lastPID, ""
}

// SetProblem gives a component a problem, or none. With protocol.NotRunning its process is gone.
func (m *Machine) SetProblem(component, problem string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.problems[component] = problem
	if problem == protocol.NotRunning {
		m.pids[component] = 0
	}
}

func (m *Machine) status() protocol.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	var status protocol.Status
	for _, name := range m.components {
		component := protocol.Component{Name: name, PID: m.pids[name], Problem: m.problems[name]}
		status.Components = append(status.Components, component)
	}
	return status
}

func (m *Machine) snapshot() machines.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// Print adds a line to the journal, and to what Logs copies.
func (m *Machine) Print(unit, message string) {
	m.lines.add(protocol.Line{Kind: protocol.JournalLine, Unit: unit, Message: message})
}

func (m *Machine) call(ctx context.Context, name string) error {
	return m.Cluster.call(ctx, m.info.Name+" "+name)
}

// callRunning also fails while the machine is stopped or paused.
func (m *Machine) callRunning(ctx context.Context, name string) error {
	if err := m.call(ctx, name); err != nil {
		return err
	}
	if problem := m.snapshot().Problem(); problem != "" {
		return fmt.Errorf("%s %s", m.info.Container, problem)
	}
	return nil
}

// Info has an address on the loopback network.
func (m *Machine) Info() backend.MachineInfo { return m.info }

// whileRunning returns a context that also ends when the machine stops.
func (m *Machine) whileRunning(ctx context.Context) (context.Context, func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(m.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Exec refuses a command while the machine is stopped or paused, as an engine does.
func (m *Machine) Exec(ctx context.Context, streams machines.Streams, command ...string) (int, error) {
	if err := m.callRunning(ctx, strings.Join(command, " ")); err != nil {
		return 0, err
	}
	ctx, cancel := m.whileRunning(ctx)
	defer cancel()
	switch script := m.Cluster.backend.Exec; {
	// Those are faults, which a test scripts.
	case command[0] == protocol.AgentPath && command[1] != "chaos" && command[1] != "api-proxy":
		return 0, m.agent(ctx, streams, command[1])
	case script != nil:
		return script(ctx, m, streams, command)
	}
	return m.Builtin(streams, command), nil
}

// Builtin runs echo, false, logger UNIT WORDS and systemctl VERB UNIT, and returns the exit code.
func (m *Machine) Builtin(streams machines.Streams, command []string) int {
	switch command[0] {
	case "echo":
		fmt.Fprintln(streams.Stdout, strings.Join(command[1:], " "))
	case "false":
		return 1
	case "logger":
		m.Print(command[1], strings.Join(command[2:], " "))
	case "systemctl":
		component := strings.Replace(command[2], runtimeUnit, "runtime", 1)
		if command[1] == "stop" {
			m.SetProblem(component, protocol.NotRunning)
		} else if command[1] == "restart" || m.PID(component) == 0 {
			m.Restart(component)
		}
	default:
		fmt.Fprintf(streams.Stderr, "%s: not found\n", command[0])
		return 127
	}
	return 0
}

// PID is a component's process, or 0.
func (m *Machine) PID(component string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pids[component]
}

// Problem says why the machine cannot serve, or names a component that has no process. It is no call.
func (m *Machine) Problem() string {
	if problem := m.snapshot().Problem(); problem != "" {
		return problem
	}
	for _, name := range m.components {
		if m.PID(name) == 0 {
			return "has no " + name
		}
	}
	return ""
}

// Logs copies what Print has added.
func (m *Machine) Logs(ctx context.Context, out io.Writer) error {
	if err := m.call(ctx, "Logs"); err != nil {
		return err
	}
	lines, _ := m.lines.from(0)
	for _, line := range lines {
		fmt.Fprintln(out, line.Message)
	}
	return nil
}

// FollowLogs ends without an error when the machine stops.
func (m *Machine) FollowLogs(ctx context.Context, out io.Writer) error {
	if err := m.call(ctx, "FollowLogs"); err != nil {
		return err
	}
	defer m.Cluster.backend.openStream()()
	running, cancel := m.whileRunning(ctx)
	defer cancel()
	m.lines.follow(running, 0, func(line protocol.Line) { fmt.Fprintln(out, line.Message) })
	return ctx.Err()
}

// State is as Start, Stop and SetPaused have left it.
func (m *Machine) State(ctx context.Context) (machines.State, error) {
	err := m.call(ctx, "State")
	return m.snapshot(), err
}

// Start gives every component of a stopped machine a new process.
func (m *Machine) Start(ctx context.Context) error {
	err := m.call(ctx, "Start")
	if err == nil && !m.snapshot().Running {
		m.boot()
	}
	return err
}

// Stop ends the machine's commands too.
func (m *Machine) Stop(ctx context.Context, _ time.Duration) error {
	if err := m.call(ctx, "Stop"); err != nil {
		return err
	}
	m.PowerOff()
	return nil
}

// PowerOff stops the machine from within.
func (m *Machine) PowerOff() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = machines.State{ExitCode: 137, StartedAt: m.state.StartedAt}
	m.halt()
}

// SetPaused refuses a machine that is stopped, as an engine does.
func (m *Machine) SetPaused(ctx context.Context, paused bool) error {
	if err := m.call(ctx, "SetPaused"); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.state.Running {
		return fmt.Errorf("%s is not running", m.info.Container)
	}
	m.state.Paused = paused
	return nil
}

// WaitReady finds a side container ready as soon as it runs.
func (m *Machine) WaitReady(ctx context.Context) error { return m.callRunning(ctx, "WaitReady") }
