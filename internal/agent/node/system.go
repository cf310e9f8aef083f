//go:build linux

package node

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/tracer"
)

func run(ctx context.Context, input string, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, output)
	}
	return nil
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readText returns a small system file, or nothing if it cannot be read.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

// findProcess returns the oldest process that runs the named program, or 0.
func findProcess(program string) int { return processes()[program] }

// isSuspended says whether a signal has stopped a thread.
func isSuspended(tid int) bool {
	return strings.Contains(readText(fmt.Sprintf("/proc/%d/status", tid)), "\nState:\tT") || tracer.Own.Suspended(tid)
}

// processes has the oldest process of each program, by the program's name. A scenario's own etcd is not the node's.
func processes() map[string]int {
	entries, _ := os.ReadDir("/proc")
	oldest := map[string]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		exe, err := os.Readlink("/proc/" + entry.Name() + "/exe")
		name := filepath.Base(exe)
		if err == nil && (name == "etcd" || strings.HasPrefix(name, "kube") || name == "containerd") &&
			protocol.OrdinaryPod.MatchString(readText("/proc/"+entry.Name()+"/cgroup")) {
			name += " in a pod"
		}
		if err == nil && (oldest[name] == 0 || pid < oldest[name]) {
			oldest[name] = pid
		}
	}
	return oldest
}

func poll(ctx context.Context, interval time.Duration, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
		}
	}
	return nil
}
