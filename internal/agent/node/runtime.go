//go:build linux

package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const (
	crioPath   = "/usr/local/bin/crio"
	pauseImage = "registry.k8s.io/pause:3.10"
)

const containerdConfig = `version = 2
# The CRI plugin needs none of these, and probing them slows the start.
disabled_plugins = [
  "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs"
]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + pauseImage + `"
restrict_oom_score_adj = %t
tolerate_missing_hugetlb_controller = true
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/etc/containerd/certs.d"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = %t}
`

const crioConfig = `[crio]
storage_driver = "overlay"

[crio.runtime]
cgroup_manager = %q
default_runtime = "runc"

[crio.runtime.runtimes.runc]
runtime_path = %q
runtime_root = "/run/runc"
monitor_path = "/usr/bin/conmon"
monitor_cgroup = "pod"

[crio.image]
pause_image = "` + pauseImage + `"
pause_command = ""

[crio.network]
plugin_dirs = ["/usr/lib/cni"]
`

// configureRuntimes fits the runtimes and the kubelet to this release and this host.
func configureRuntimes() error {
	systemdDriver := minor() >= 24 // kind's choice for the kubelet; the runtime must agree
	manager := "cgroupfs"
	if systemdDriver {
		manager = "systemd"
	}
	restricted := !mayLowerOOMScore()
	var flags string
	if restricted {
		flags = "--oom-score-adj=0"
	}
	return errors.Join(
		writeFile("/etc/containerd/config.toml", fmt.Sprintf(containerdConfig, restricted, systemdDriver)),
		writeFile("/etc/crio/crio.conf.d/10-relapse.conf", fmt.Sprintf(crioConfig, manager, "/relapse/runc")),
		writeFile("/run/relapse/host.env", "KUBELET_HOST_ARGS="+flags+"\n"),
	)
}

func mayLowerOOMScore() bool {
	has, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_SYS_RESOURCE, 0, 0, 0)
	return err == nil && has == 1 && !inUserNamespace()
}

// Runc stands between cri-o and runc, and asks for less where the host has less: cri-o has no
// switches like containerd's for the OOM score and a missing hugetlb controller.
func Runc(args []string) error {
	const runc = "/usr/sbin/runc"
	if at := slices.Index(args, "--bundle"); at >= 0 && at+1 < len(args) {
		if err := fitBundle(filepath.Join(args[at+1], "config.json")); err != nil {
			return fmt.Errorf("fitting the container to this host: %w", err)
		}
	}
	return unix.Exec(runc, append([]string{runc}, args...), os.Environ())
}

func fitBundle(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var spec specs.Spec
	if err := json.Unmarshal(content, &spec); err != nil {
		return err
	}
	if p := spec.Process; p != nil && p.OOMScoreAdj != nil && *p.OOMScoreAdj < 0 && !mayLowerOOMScore() {
		p.OOMScoreAdj = nil
	}
	hugetlb := exists(cgroupRoot+"/hugetlb/cgroup.procs") ||
		strings.Contains(readText(cgroupRoot+"/cgroup.controllers"), "hugetlb")
	if spec.Linux != nil && spec.Linux.Resources != nil && !hugetlb {
		spec.Linux.Resources.HugepageLimits = nil
	}
	if content, err = json.Marshal(spec); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
