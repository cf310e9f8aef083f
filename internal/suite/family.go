package suite

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// After a signal, a command has grace to clean up. What it leaves running at its end has leftoverGrace.
const grace, leftoverGrace = 10 * time.Second, 2 * time.Second

// family is a command and all that it has started: what is in its session, or has its mark in the environment.
// A process group would not do, since test runners and `timeout` make groups of their own.
type family struct {
	leader int
	mark   string
}

// members lists those that are alive, as kill takes them. With no /proc, only the leader's group is known.
func (f family) members() (pids []int) {
	entries, err := os.ReadDir("/proc")
	if err != nil && syscall.Kill(-f.leader, 0) == nil {
		return []int{-f.leader}
	}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && f.has(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (f family) has(pid int) bool {
	if session, err := unix.Getsid(pid); err == nil && session == f.leader {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err == nil && !bytes.Contains(status, []byte("\nState:\tZ"))
	}
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // a zombie has none, and another user's is closed
	return slices.Contains(strings.Split(string(env), "\x00"), f.mark)
}

// end signals each member, kills those that are left after grace, and says how many there were.
func (f family) end(signal syscall.Signal, grace time.Duration) int {
	found := f.members()
	send(found, signal)
	// One that has gone to another user cannot be killed.
	for begun, left := time.Now(), found; len(left) > 0 && time.Since(begun) < grace+time.Second; left = f.members() {
		if time.Since(begun) > grace {
			send(left, syscall.SIGKILL)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return len(found)
}

func send(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may just have ended
	}
}
