package doctor

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestEachLackHasAMend(t *testing.T) {
	for want, spoil := range map[string]func(*host){
		"":                    func(*host) {},
		"warn cgroups":        func(h *host) { h.cgroupV2 = true },
		"warn inotify":        func(h *host) { h.instances = 128 },
		"fail disk":           func(h *host) { h.disk = 1 << 30 },
		"warn memory":         func(h *host) { h.memory = 2 << 30 },
		"warn kernel NFS":     func(h *host) { h.filesystems = "nodev\tnfsd\n" },
		"fail docker command": func(h *host) { h.tools["docker"] = false },
		"fail releases":       func(h *host) { h.noPull = true },
	} {
		h := host{
			engine: Check{Status: OK}, memory: 8 << 30, disk: 50 << 30, instances: 512, watches: 1 << 19,
			filesystems: "nodev\tnfs\n", tools: map[string]bool{"docker": true, "go": true},
		}
		spoil(&h)
		var got string
		for _, check := range h.checks() {
			if check.Status != OK && check.Mend != "" {
				got += check.Status + " " + check.Name
			}
		}
		assert.Check(t, got == want, "got %q, want %q", got, want)
	}
}
