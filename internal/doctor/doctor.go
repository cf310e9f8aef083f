// Package doctor checks that a host can run clusters, and says how to mend what it lacks. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
)

// The statuses of a check.
const (
	OK   = "ok"
	Warn = "warn"
	Fail = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"`
}

// Report is all findings. DockerHost is the engine that relapse uses, or would start.
type Report struct {
	DockerHost string  `json:"dockerHost"`
	Checks     []Check `json:"checks"`
}

// host is what the checks read. A number that could not be read is 0.
type host struct {
	engine             Check
	cgroupV2           bool
	memory, disk       int64
	instances, watches int64
	filesystems        string
	tools              map[string]bool
	noPull             bool
}

// Examine looks at this host.
func Examine(ctx context.Context, c *cache.Cache) Report {
	_, noUnified := os.Stat("/sys/fs/cgroup/cgroup.controllers")
	h := host{
		cgroupV2: noUnified == nil, memory: number("/proc/meminfo", 1) << 10, filesystems: text("/proc/filesystems"),
		instances: number("/proc/sys/fs/inotify/max_user_instances", 0), watches: number("/proc/sys/fs/inotify/max_user_watches", 0),
		tools: map[string]bool{}, noPull: os.Getenv("RELAPSE_NO_PULL") == "1" && os.Getenv("RELAPSE_RELEASE_URL") == "",
	}
	for _, tool := range []string{"docker", "go", "micromamba"} {
		_, err := exec.LookPath(tool)
		h.tools[tool] = err == nil
	}
	var report Report
	store := c.Dir
	switch e, err := engine.Find(ctx, c); {
	case err == nil:
		info := e.Info()
		report.DockerHost, h.cgroupV2, h.memory, h.tools["docker"] = e.Host, e.CgroupV2(), info.MemTotal, h.tools["docker"] || e.Private
		h.engine = Check{Status: OK, Detail: fmt.Sprintf("Docker %s at %s, %d cores", info.ServerVersion, e.Host, info.NCPU)}
		if _, err := os.Stat(info.DockerRootDir); err == nil {
			store = info.DockerRootDir
		}
	case errors.Is(err, engine.ErrNone) && engine.MayStartPrivate():
		report.DockerHost, h.tools["docker"] = engine.PrivateHost(c), true
		h.engine = Check{Status: OK, Detail: "none is running; the first run starts a private one"}
	default:
		h.engine = Check{Status: Fail, Detail: err.Error(), Mend: "start Docker, or set DOCKER_HOST"}
	}
	var fs unix.Statfs_t
	if unix.Statfs(store, &fs) == nil {
		h.disk = int64(fs.Bavail) * int64(fs.Bsize) //nolint:unconvert // narrower on macOS
	}
	report.Checks = h.checks()
	return report
}

func text(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// number reads the word at index in a file.
func number(path string, index int) int64 {
	value, _ := strconv.ParseInt(append(strings.Fields(text(path)), "", "")[index], 10, 64)
	return value
}

// grade is ok unless a condition holds.
func grade(name, detail string, fail, warn bool, mend string) Check {
	switch {
	case fail:
		return Check{name, Fail, detail, mend}
	case warn:
		return Check{name, Warn, detail, mend}
	}
	return Check{name, OK, detail, ""}
}

func (h host) checks() []Check {
	const gib = 1 << 30
	h.engine.Name = "engine"
	cgroups, nfs := "v1: every release can start", "the kernel has a client, so nodes mount with nfs-utils"
	if h.cgroupV2 {
		cgroups = "v2: releases before 1.19 are skipped"
	}
	linux, kernelNFS := h.filesystems != "", strings.Contains(h.filesystems, "\tnfs\n")
	inotify := fmt.Sprintf("%d instances, %d watches", h.instances, h.watches)
	if !linux {
		inotify, nfs = "set by the engine's virtual machine", "decided by the engine's virtual machine"
	} else if !kernelNFS {
		nfs = "no client is loaded in the kernel; without one, nodes mount through a userspace helper and FUSE"
	}
	source := "the official downloads"
	if h.tools["micromamba"] {
		source = "conda-forge through micromamba, then the official downloads"
	}
	return []Check{
		h.engine,
		grade("docker command", "kind calls it", !h.tools["docker"], false, "install Docker's client"),
		grade("go command", "it compiles CoreDNS, cri-o and, unless this binary carries it, the node agent",
			!h.tools["go"] && !image.CarriesAgent(), !h.tools["go"], "install Go"),
		grade("releases", source, h.noPull && !h.tools["micromamba"], false, "install micromamba, unset RELAPSE_NO_PULL or set RELAPSE_RELEASE_URL"),
		grade("cgroups", cgroups, false, h.cgroupV2, "for 1.17 and 1.18, use a host booted with systemd.unified_cgroup_hierarchy=0"),
		grade("inotify", inotify, false, linux && (h.instances < 256 || h.watches < 65536),
			"for many nodes at once: sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288"),
		grade("disk", fmt.Sprintf("%d GiB free", h.disk/gib), h.disk < 3*gib, h.disk < 20*gib,
			"a release takes about 0.6 GB: free some space, or lower RELAPSE_CACHE_LIMIT"),
		grade("memory", fmt.Sprintf("%d GiB", h.memory/gib), h.memory > 0 && h.memory < 3*gib/2, h.memory < 4*gib,
			"a node takes about 0.5 GiB: give the engine 4 GiB or more"),
		grade("kernel NFS", nfs, false, linux && !kernelNFS, "for the kernel's own client: modprobe nfs"),
	}
}
