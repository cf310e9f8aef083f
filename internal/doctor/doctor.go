// Package doctor checks that a host can run clusters, and says how to fix what it lacks. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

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
	Fix    string `json:"mend,omitempty"`
}

// Report is all findings. DockerHost is the engine that relapse uses, or would start.
type Report struct {
	DockerHost string  `json:"dockerHost"`
	Checks     []Check `json:"checks"`
}

// Failed says whether the host lacks something that clusters need.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == Fail })
}

// host is what the checks read.
type host struct {
	// engine describes the engine, unless engineErr says why there is none.
	engine    string
	engineErr error
	// client is the engine's command.
	client string
	room   engine.Room
	// ownKernel is set if nodes would share this process's kernel.
	ownKernel, cgroupV2, kernelNFS, rootless bool
	// delegated lists the cgroup controllers that a rootless engine may use.
	delegated []string
	// tools has the commands that are on PATH.
	tools                map[string]bool
	carriesAgent, noPull bool
}

// Examine looks at this host.
func Examine(ctx context.Context, c *cache.Cache) Report {
	h := examineHost(c)
	var report Report
	switch e, err := engine.Find(ctx, c); {
	case err == nil:
		report.DockerHost = e.Host
		h.examineEngine(e)
	case errors.Is(err, engine.ErrNone) && engine.MayStartPrivate():
		report.DockerHost = engine.PrivateHost(c)
		h.engine, h.tools["docker"] = "none is running; the first run starts a private one", true
	default:
		h.engineErr = err
		if h.tools["podman"] && !h.tools["docker"] {
			h.client = "podman"
		}
	}
	report.Checks = h.checks()
	return report
}

func examineHost(c *cache.Cache) host {
	h := host{
		client: "docker", room: engine.HostRoom(c.Dir), ownKernel: runtime.GOOS == "linux", kernelNFS: kernelHasNFS(),
		cgroupV2: readText("/sys/fs/cgroup/cgroup.controllers") != "", tools: map[string]bool{},
		carriesAgent: image.CarriesAgent(),
		noPull:       os.Getenv("RELAPSE_NO_PULL") == "1" && os.Getenv("RELAPSE_RELEASE_URL") == "",
	}
	for _, tool := range []string{"docker", "podman", "go", "micromamba", "apt-get", "dnf", "brew"} {
		_, err := exec.LookPath(tool)
		h.tools[tool] = err == nil
	}
	return h
}

func (h *host) examineEngine(e *engine.Engine) {
	name := "Docker"
	if e.Podman {
		name = "Podman"
	}
	h.engine = fmt.Sprintf("%s %s at %s, %d cores", name, e.Info().ServerVersion, e.Host, e.Info().NCPU)
	h.client, h.cgroupV2, h.ownKernel, h.rootless = e.Client(), e.CgroupV2(), e.OnThisKernel(), e.Rootless()
	h.tools["docker"] = h.tools["docker"] || e.Private
	cacheDisk := h.room.Disk
	if h.room = e.Room(); h.room.Disk == 0 {
		h.room.Disk = cacheDisk
	}
	const manager = "/sys/fs/cgroup/user.slice/user-%d.slice/user@%[1]d.service/cgroup.controllers"
	h.delegated = strings.Fields(readText(fmt.Sprintf(manager, os.Getuid())))
}

// kernelHasNFS counts a module too, which the kernel loads at a node's first mount.
func kernelHasNFS() bool {
	modules := readText("/lib/modules/" + readText("/proc/sys/kernel/osrelease") + "/modules.dep")
	return strings.Contains(readText("/proc/filesystems")+"\n", "\tnfs\n") || strings.Contains(modules, "/nfs.ko")
}

func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}
