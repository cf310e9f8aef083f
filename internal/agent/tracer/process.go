//go:build linux && amd64

package tracer

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// process is one that is on the clock.
type process struct {
	pid     int
	threads []*thread
	memory  *os.File
	// table is the address of its offsets.
	table uint64
	// These are found when they are first needed, which for most processes is never.
	knownRole role
	knownName string
	// still is set while none of its threads is known to have run since all were seen idle.
	still bool
	// hasRun is set until its connections have been seen to be quiet.
	hasRun bool
	// timerFiles are the timerfds that it has set.
	timerFiles map[int]bool
	// alarms has when each timer that sends a signal is over, by the host's clock.
	alarms map[int]time.Duration
}

// role says how closely a process's timers are kept.
type role int

const (
	// exact is the default: no jump goes past one of its timers.
	exact role = iota + 1
	// routine is a part of the node. Those tick many times a second, so their timers may be late by one jump.
	routine
	// passive is routine, and acts only when it is asked.
	passive
)

var routinePrograms = []string{
	"kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", protocol.PolicyProgram,
	"containerd", "containerd-shim-runc-v2", "crio", "conmon", "systemd", "systemd-journald",
	"journalctl", "dbus-daemon",
}

func (p *process) role() role {
	if p.knownRole == 0 {
		p.knownRole = roleOf(p.program(), p.text("cmdline"), p.text("cgroup"), isNode())
	}
	return p.knownRole
}

func roleOf(program, commandLine, cgroup string, inNode bool) role {
	switch {
	case commandLine == protocol.AgentPath+"\x00follow\x00", inNode && program == "coredns":
		return routine
	case !inNode || protocol.OrdinaryPod.MatchString(cgroup):
		return exact
	case program == "etcd":
		return passive
	case slices.Contains(routinePrograms, program):
		return routine
	}
	return exact
}

func isNode() bool {
	_, err := os.Stat("/kind/version")
	return err == nil
}

func (p *process) text(file string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, file)) // it may have ended
	return string(content)
}

// program is the name of its binary, or empty once it has ended.
func (p *process) program() string {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.pid))
	if err != nil {
		return ""
	}
	return filepath.Base(strings.TrimSuffix(path, " (deleted)"))
}

// name is what a person would see in ps.
func (p *process) name() string {
	if p.knownName == "" {
		p.knownName = strings.TrimSpace(p.text("comm"))
	}
	return p.knownName
}

// adopt gives the clock to the program that a traced thread runs.
func (p *process) adopt(tid int, v *vdso, offsets protocol.ClockOffsets) error {
	p.close()
	p.knownRole, p.knownName = 0, ""
	address, err := findVDSO(tid)
	if err != nil {
		return err
	}
	if p.memory, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", tid), os.O_RDWR, 0); err != nil {
		return err
	}
	p.table = address + uint64(len(v.image))
	return p.write(address, slices.Concat(v.image, offsetTable(offsets)))
}

func (p *process) close() {
	if p.memory != nil {
		_ = p.memory.Close() // nothing is buffered
		p.memory = nil
	}
}

// write changes its memory. Nothing is written, and that is no failure, if its program has just ended or been replaced.
func (p *process) write(address uint64, content []byte) error {
	if p.memory == nil {
		return nil // adopt has failed, and said so
	}
	_, err := unix.Pwrite(int(p.memory.Fd()), content, int64(address))
	return err
}

// A time in memory is two words: seconds, and a fraction in the given unit.

func (p *process) readTime(address uint64, unit time.Duration) (time.Duration, error) {
	var words [2]int64
	if err := binary.Read(io.NewSectionReader(p.memory, int64(address), 16), binary.LittleEndian, &words); err != nil {
		return 0, err
	}
	if words[0] >= int64(never/time.Second) {
		return never, nil
	}
	return time.Duration(words[0])*time.Second + time.Duration(words[1])*unit, nil
}

func (p *process) writeTime(address uint64, d, unit time.Duration) error {
	words := binary.LittleEndian.AppendUint64(nil, uint64(d/time.Second))
	return p.write(address, binary.LittleEndian.AppendUint64(words, uint64(d%time.Second/unit)))
}

// withFile lends one of its open files. A copy that was kept would stay in the process's epoll sets after it has closed
// its own.
func (p *process) withFile(fd int, use func(fd int)) error {
	handle, err := unix.PidfdOpen(p.pid, 0)
	if err != nil {
		return fmt.Errorf("opening a pidfd: %w", err)
	}
	defer unix.Close(handle)
	own, err := unix.PidfdGetfd(handle, fd, 0)
	if err != nil {
		return fmt.Errorf("borrowing a file: %w", err)
	}
	defer unix.Close(own)
	use(own)
	return nil
}
