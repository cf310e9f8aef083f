//go:build linux

package node

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// hostTunables are what every kubelet sets as it starts. They have no namespace, so in a privileged
// container they would be set for the whole machine, which would then reboot on any kernel oops.
var hostTunables = []string{
	"kernel/panic", "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	"vm/overcommit_memory", "vm/panic_on_oom",
}

// coverTunables gives the kubelet files of the node's own to set, which start with the host's values.
func coverTunables() error {
	if inUserNamespace() {
		return nil // the kernel refuses the writes
	}
	// A pod with a user namespace may mount /proc only if the node has one with nothing covered.
	const uncovered = "/relapse/proc"
	if err := os.MkdirAll(uncovered, 0o755); err != nil {
		return err
	}
	if err := unix.Mount("proc", uncovered, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", uncovered, err)
	}
	for _, name := range hostTunables {
		tunable, cover := filepath.Join("/proc/sys", name), filepath.Join("/relapse/tunables", name)
		if !exists(tunable) {
			continue
		}
		if err := writeFile(cover, readText(tunable)+"\n"); err != nil {
			return err
		}
		if err := unix.Mount(cover, tunable, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("covering %s: %w", tunable, err)
		}
	}
	return nil
}
