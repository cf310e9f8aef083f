package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
)

const gib = 1 << 30

// checks warns only of what will get in a user's way: a stock host is all ok.
func (h host) checks() []Check {
	checks := []Check{
		h.checkEngine(), h.checkClient(), h.checkGo(), h.checkReleases(), h.checkCgroups(),
		h.checkInotify(), h.checkDisk(), h.checkMemory(), h.checkNFS(),
	}
	if h.rootless {
		checks = append(checks, h.checkRootless())
	}
	if h.room.Cores > 0 {
		count, limit := h.room.Clusters()
		checks = append(checks, ok("parallel", fmt.Sprintf("clusters at once: %d, limited by %s", count, limit)))
	}
	return checks
}

func ok(name, detail string) Check { return Check{Name: name, Status: OK, Detail: detail} }

// unless keeps a check as it is if good holds.
func (c Check) unless(good bool, status, fix string) Check {
	if !good {
		c.Status, c.Fix = status, fix
	}
	return c
}

// install is the command that installs a package, given its names for apt, dnf and Homebrew.
func (h host) install(apt, dnf, brew string) string {
	switch {
	case h.tools["dnf"]:
		return "sudo dnf install " + dnf
	case h.tools["brew"] && !h.tools["apt-get"]:
		return "brew install " + brew
	}
	return "sudo apt-get install " + apt
}

func (h host) checkEngine() Check {
	var fix string
	switch {
	case h.engineErr == nil:
		return ok("engine", h.engine)
	case errors.Is(h.engineErr, engine.ErrDenied):
		fix = `sudo usermod -aG docker "$USER" && newgrp docker`
	case !errors.Is(h.engineErr, engine.ErrNone):
		fix = "unset DOCKER_HOST CONTAINER_HOST"
	case h.client == "podman" && h.ownKernel:
		fix = "systemctl --user enable --now podman.socket"
	case h.client == "podman":
		fix = "podman machine start"
	case h.tools["docker"] && h.ownKernel:
		fix = "sudo systemctl enable --now docker"
	case h.tools["docker"]:
		fix = "docker desktop start"
	default:
		fix = h.install("docker.io", "podman", "--cask docker-desktop")
	}
	return Check{Name: "engine", Status: Fail, Detail: h.engineErr.Error(), Fix: fix}
}

func (h host) checkClient() Check {
	fix := h.install("docker.io", "docker-cli", "docker")
	if h.client == "podman" {
		fix = h.install("podman", "podman", "podman")
	}
	return ok(h.client+" command", "kind calls it").unless(h.tools[h.client], Fail, fix)
}

func (h host) checkGo() Check {
	status := Fail
	if h.carriesAgent {
		status = Warn
	}
	const use = "it compiles CoreDNS, cri-o, kube-network-policies and, unless this binary carries it, the node agent"
	return ok("go command", use).
		unless(h.tools["go"], status, h.install("golang-go", "golang", "go"))
}

func (h host) checkReleases() Check {
	if h.tools["micromamba"] {
		return ok("releases", "conda-forge through micromamba, and the official downloads for the rest")
	}
	return ok("releases", "the official downloads").unless(!h.noPull, Fail, "unset RELAPSE_NO_PULL")
}

func (h host) checkCgroups() Check {
	if h.cgroupV2 {
		return ok("cgroups", "v2: releases from 1.19 on can start")
	}
	return ok("cgroups", "v1: every release can start")
}

func (h host) checkInotify() Check {
	if !h.ownKernel {
		return ok("inotify", "set by the engine's virtual machine")
	}
	instances, watches := h.room.InotifyInstances, h.room.InotifyWatches
	// The kernel's defaults, which are enough for a cluster of two nodes.
	return ok("inotify", fmt.Sprintf("%d instances, %d watches", instances, watches)).
		unless(instances >= 128 && watches >= 8192, Warn, engine.RaiseInotify)
}

func (h host) checkDisk() Check {
	const fix = "relapse clean --all"
	return ok("disk", fmt.Sprintf("%d GiB free; a release takes about 0.6 GB", h.room.Disk/gib)).
		unless(h.room.Disk >= 8*gib, Warn, fix).unless(h.room.Disk >= 3*gib, Fail, fix)
}

func (h host) checkMemory() Check {
	const fix = "give the engine's machine 4 GiB or more"
	memory := h.room.Memory
	return ok("memory", fmt.Sprintf("%.1f GiB; a node takes about 0.5 GiB", float64(memory)/gib)).
		unless(memory == 0 || memory >= 3*gib, Warn, fix).unless(memory == 0 || memory >= 3*gib/2, Fail, fix)
}

func (h host) checkNFS() Check {
	switch {
	case h.rootless:
		return ok("kernel NFS", "not used under a rootless engine")
	case !h.ownKernel:
		return ok("kernel NFS", "decided by the engine's virtual machine")
	case h.kernelNFS:
		return ok("kernel NFS", "the kernel has a client, so nodes mount with nfs-utils")
	}
	return ok("kernel NFS", "the kernel has no client, so nodes mount through a userspace helper and FUSE")
}

func (h host) checkRootless() Check {
	if !h.cgroupV2 {
		return Check{"rootless", Fail, "kind needs cgroup v2 under a rootless engine",
			"boot with systemd.unified_cgroup_hierarchy=1"}
	}
	missing := slices.DeleteFunc([]string{"cpu", "memory", "pids"}, func(controller string) bool {
		return !h.ownKernel || slices.Contains(h.delegated, controller)
	})
	if len(missing) > 0 {
		const folder = "/etc/systemd/system/user@.service.d"
		detail := "systemd does not delegate these controllers to you: " + strings.Join(missing, ", ")
		const fix = "sudo mkdir -p " + folder + ` && printf '[Service]\nDelegate=yes\n' | sudo tee ` + folder +
			"/delegate.conf && sudo reboot"
		return Check{"rootless", Fail, detail, fix}
	}
	return ok("rootless", "releases before 1.22 and NFS servers are skipped, since they need the host's root")
}
