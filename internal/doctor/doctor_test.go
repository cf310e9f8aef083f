package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
)

// stockHost is a small Ubuntu with Docker and Go.
func stockHost() host {
	return host{
		client: "docker", ownKernel: true, cgroupV2: true, kernelNFS: true,
		room:  engine.Room{Cores: 2, Memory: 3900 << 20, Disk: 14 << 30, InotifyInstances: 128, InotifyWatches: 30000},
		tools: map[string]bool{"docker": true, "go": true, "apt-get": true},
	}
}

func TestOnlyRealLacksAreReported(t *testing.T) {
	for _, test := range []struct {
		name   string
		change func(*host)
		// want starts the one finding, if there is any.
		want string
	}{
		{"stock", func(*host) {}, ""},
		{"cgroup v1", func(h *host) { h.cgroupV2 = false }, ""},
		{"no NFS client", func(h *host) { h.kernelNFS = false }, ""},
		{"a virtual machine", func(h *host) { h.ownKernel, h.room.InotifyInstances = false, 0 }, ""},
		{"rootless", func(h *host) { h.rootless, h.delegated = true, []string{"cpu", "memory", "pids"} }, ""},
		{"few instances", func(h *host) { h.room.InotifyInstances = 64 }, "warn inotify: sudo sysctl"},
		{"little disk", func(h *host) { h.room.Disk = 5 << 30 }, "warn disk: relapse clean --all"},
		{"no disk", func(h *host) { h.room.Disk = 1 << 30 }, "fail disk: relapse clean --all"},
		{"little memory", func(h *host) { h.room.Memory = 2 << 30 }, "warn memory"},
		{"no client", func(h *host) { h.tools["docker"] = false }, "fail docker command: sudo apt-get install docker.io"},
		{"no Go", func(h *host) { h.tools["go"], h.tools["dnf"] = false, true }, "fail go command: sudo dnf install golang"},
		{"no releases", func(h *host) { h.noPull = true }, "fail releases: unset RELAPSE_NO_PULL"},
		{"not in the group", func(h *host) { h.engineErr = engine.ErrDenied }, "fail engine: sudo usermod -aG docker"},
		{"Docker is stopped", func(h *host) { h.engineErr = engine.ErrNone }, "fail engine: sudo systemctl enable"},
		{"a wrong address", func(h *host) { h.engineErr = errors.New("refused") }, "fail engine: unset DOCKER_HOST"},
		{"Podman has no socket", func(h *host) {
			h.engineErr, h.client, h.tools["podman"] = engine.ErrNone, "podman", true
		}, "fail engine: systemctl --user enable --now podman.socket"},
		{"no delegation", func(h *host) {
			h.rootless, h.delegated = true, []string{"memory", "pids"}
		}, "fail rootless: sudo mkdir"},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := stockHost()
			test.change(&h)
			var found []string
			for _, check := range h.checks() {
				if check.Status != OK || check.Fix != "" {
					found = append(found, fmt.Sprintf("%s %s: %s", check.Status, check.Name, check.Fix))
				}
			}
			if test.want == "" {
				assert.Assert(t, len(found) == 0, "%q", found)
				return
			}
			assert.Assert(t, len(found) == 1 && strings.HasPrefix(found[0], test.want), "%q", found)
		})
	}
}
