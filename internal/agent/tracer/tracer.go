//go:build linux && amd64

package tracer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// tracer follows all threads that descend from those which have joined. Only one thread of its own uses it.
type tracer struct {
	dir     Dir
	vdso    *vdso
	offsets protocol.ClockOffsets
	saved   *os.File

	threads   map[int]*thread
	processes map[int]*process
	// lastBusy is the first to be looked at, since it is likely to be busy still.
	lastBusy *process
	activity uint64
	lost     string

	reports chan report
	orders  chan func()
	// joined wakes reap when it has had nobody to wait for.
	joined chan struct{}
	// nextDue fires when a wait must be ended that the kernel would end too late.
	nextDue *time.Timer
}

// report says that a thread has stopped or ended.
type report struct {
	tid    int
	status unix.WaitStatus
}

const traceOptions = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD

// syscallExit is the stop signal that PTRACE_O_TRACESYSGOOD gives to the end of a system call.
const syscallExit = unix.SIGTRAP | 0x80

var stopSignals = []unix.Signal{unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}

func ptrace(request, tid, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, uintptr(data),
		0, 0); errno != 0 {
		return errno
	}
	return nil
}

// seize starts to trace a thread, and tries all that the tracer will need of the kernel on it.
func (t *tracer) seize(tid int) error {
	if err := ptrace(unix.PTRACE_SEIZE, tid, traceOptions); err != nil {
		return fmt.Errorf("attaching: %w", err)
	}
	select {
	case t.joined <- struct{}{}:
	default:
	}
	lostBefore := t.lost
	th := t.thread(tid)
	if th == nil || t.lost != lostBefore {
		return errors.New(cmp.Or(t.lost, "it has ended"))
	}
	if _, err := th.read("syscall"); err != nil {
		return err
	}
	if runs, _ := th.read("schedstat"); runs == "" || runs == "0 0 0" {
		return errors.New("this kernel does not count when a thread runs")
	}
	return th.process.withFile(0, func(int) {})
}

func (t *tracer) reap() {
	for {
		var r report
		var err error
		if r.tid, err = unix.Wait4(-1, &r.status, unix.WALL, nil); err == nil {
			t.reports <- r
		} else if errors.Is(err, unix.ECHILD) {
			<-t.joined
		}
	}
}

// handle lets a stopped thread go on. A request fails only if the thread has been killed, which the next report says.
func (t *tracer) handle(r report) {
	if !r.status.Stopped() {
		t.forget(r.tid)
		return
	}
	event, signal := int(r.status>>16), r.status.StopSignal()
	if event == unix.PTRACE_EVENT_EXEC {
		t.noteExec(r.tid)
	}
	th := t.thread(r.tid)
	if th == nil {
		return
	}
	th.process.still = false
	request, deliver := unix.PTRACE_CONT, 0
	switch event {
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK, unix.PTRACE_EVENT_CLONE:
		// The child's own report may come later, and until then the container would look idle.
		if child, err := unix.PtraceGetEventMsg(r.tid); err == nil {
			t.thread(int(child))
		}
	case unix.PTRACE_EVENT_SECCOMP:
		if t.translate(th); th.borrowed != nil {
			request = unix.PTRACE_SYSCALL
		}
	case unix.PTRACE_EVENT_STOP:
		t.interrupted(th)
		if t.setSuspended(th, slices.Contains(stopSignals, signal)); th.suspended {
			request = unix.PTRACE_LISTEN
		}
	case 0:
		if t.interrupted(th); signal != syscallExit {
			deliver = int(signal)
		}
	}
	_ = ptrace(request, r.tid, deliver)
}

// thread returns one that is traced, or nil if it is gone. A new process gets the clock here, before it has run.
func (t *tracer) thread(tid int) *thread {
	if known := t.threads[tid]; known != nil {
		return known
	}
	th := &thread{tid: tid}
	status, err := th.status()
	if err != nil {
		th.close()
		return nil
	}
	if th.process = t.processes[status.pid]; th.process == nil {
		th.process = &process{pid: status.pid}
		t.processes[status.pid] = th.process
		t.noteLoss(th.process, th.process.adopt(tid, t.vdso, t.offsets))
	}
	t.add(th)
	return th
}

func (t *tracer) add(th *thread) {
	t.threads[th.tid], th.process.threads, th.process.still = th, append(th.process.threads, th), false
}

// noteExec gives a new program the clock. The thread that started it has taken the place of the process's first.
func (t *tracer) noteExec(pid int) {
	p := t.processes[pid]
	if p == nil {
		return // thread will find it
	}
	if former, err := unix.PtraceGetEventMsg(pid); err == nil {
		t.forget(int(former))
	}
	t.forget(pid)
	t.processes[pid] = p // its timers outlive its former threads
	t.add(&thread{tid: pid, process: p})
	t.noteLoss(p, p.adopt(pid, t.vdso, t.offsets))
}

func (t *tracer) forget(tid int) {
	th := t.threads[tid]
	if th == nil {
		return
	}
	delete(t.threads, tid)
	t.setSuspended(th, false)
	th.close()
	t.activity++
	p := th.process
	// A copy, since a round may be going through them.
	p.threads, p.still = slices.DeleteFunc(slices.Clone(p.threads),
		func(other *thread) bool { return other == th }), false
	if len(p.threads) == 0 {
		p.close()
		delete(t.processes, p.pid)
	}
}

func (t *tracer) setSuspended(th *thread, suspended bool) {
	if th.suspended == suspended {
		return
	}
	if th.suspended = suspended; suspended {
		_ = os.WriteFile(t.dir.suspension(th.tid), nil, 0o644) // without it, a health check is only slower
	} else {
		_ = os.Remove(t.dir.suspension(th.tid))
	}
}

// noteLoss takes a failure to give a process the clock. One that has ended needs none.
func (t *tracer) noteLoss(p *process, err error) {
	if err != nil && t.lost == "" && p.program() != "" {
		t.lost = fmt.Sprintf("%s could not be given the clock: %v", p.program(), err)
	}
}

// now is the container's monotonic time.
func (t *tracer) now() time.Duration { return hostTime(unix.CLOCK_MONOTONIC) + t.offsets.Skipped }

func hostTime(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // the callers name clocks that every kernel has
	return time.Duration(now.Nano())
}
