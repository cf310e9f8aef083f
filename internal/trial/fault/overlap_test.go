package fault

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
)

func (r *rig) injectAll() {
	for _, fault := range r.faults {
		assert.NilError(r.t, r.Inject(r.t.Context(), fault))
	}
}

func permutations(n int) [][]int {
	if n == 0 {
		return [][]int{nil}
	}
	var all [][]int
	for _, shorter := range permutations(n - 1) {
		for at := range n {
			all = append(all, slices.Insert(slices.Clone(shorter), at, n-1))
		}
	}
	return all
}

// inEveryOrder injects faults, and lets them expire in every order. check gets the faults whose time is
// not up: at first, and after each expiry but the last. Then nothing may be left, nor after a Close in its place.
func inEveryOrder(t *testing.T, faults []string, check func(t *testing.T, r *rig, active []string)) {
	const gap = 10 * time.Minute
	for _, ranks := range permutations(len(faults)) {
		t.Run(fmt.Sprint(faults, " end ", ranks), func(t *testing.T) {
			var timed []string
			for i, fault := range faults {
				timed = append(timed, fmt.Sprintf("%s, for: %dm", fault, 10*(ranks[i]+1)))
			}
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fake.New(t), parse(t, timed...))
				r.allRead = true
				r.injectAll()
				time.Sleep(gap / 2)
				for ended := range faults {
					var active []string
					for i, fault := range faults {
						if ranks[i] >= ended {
							active = append(active, fault)
						}
					}
					check(t, r, active)
					if ended == len(faults)-1 && ranks[0] > ranks[1] {
						assert.NilError(t, r.Close(t.Context(), true))
					}
					time.Sleep(gap)
				}
				assert.Check(t, cmp.Len(r.differences(), 0))
				assert.Check(t, r.State().Err)
				assert.NilError(t, r.Close(t.Context(), true))
			})
		})
	}
}

func TestOverlappingFaultsOnOneFileShowTheLatest(t *testing.T) {
	const (
		a            = "write: {path: /data/file, content: a}"
		b            = "write: {path: /data/./file, content: b}"
		c            = "write: {path: /data/file, content: c}"
		remove, wipe = "remove: /data/file", "remove: /data"
	)
	content := map[string]string{a: "a", b: "b", c: "c", remove: missing, wipe: missing}
	for _, faults := range [][]string{
		{a, b, c}, {a, remove, b}, {remove, a, b}, {a, b, remove}, {a, wipe, b}, {wipe, a, remove},
	} {
		inEveryOrder(t, faults, func(t *testing.T, r *rig, active []string) {
			assert.Check(t, cmp.Equal(r.read("/data/file"), content[active[len(active)-1]]), "under %q", active)
			assert.Check(
				t,
				cmp.Equal(r.read("/data/other") == missing, slices.Contains(active, wipe)),
				"under %q",
				active,
			)
		})
	}
}

func TestOverlappingChangesToTheKubeletAddUp(t *testing.T) {
	const (
		pods, port = "kubelet: {config: {maxPods: 5}, flags: [--pods]}", "kubelet: {config: {port: 7}}"
		flag, stop = "kubelet: {flags: [--flag]}", "stop: kubelet"
	)
	for _, faults := range [][]string{{pods, port, flag}, {pods, stop, flag}} {
		inEveryOrder(t, faults, func(t *testing.T, r *rig, active []string) {
			r.lock.Lock()
			defer r.lock.Unlock()
			stopped := slices.Contains(active, stop)
			assert.Check(t, cmp.Equal(r.machines["worker"].PID("kubelet") == 0, stopped), "under %q", active)
			assert.Check(t, stopped || r.loaded == r.settings(), "under %q the kubelet has not read its files", active)
			lines := strings.Split(strings.TrimSpace(r.read(flagsPath)), "\n")
			settings := r.read(configPath) + lines[len(lines)-1] // the last assignment counts
			assert.Check(t, cmp.Contains(settings, "--v=2"))
			causes := map[string]string{"maxPods: 5": pods, "--pods": pods, "port: 7": port, "--flag": flag}
			for text, fault := range causes {
				assert.Check(
					t,
					strings.Contains(settings, text) == slices.Contains(active, fault),
					"under %q: %s",
					active,
					settings,
				)
			}
		})
	}
}

func TestOverlappingFaultsOnOneMachineKeepItDown(t *testing.T) {
	// Each fault hides those above it.
	problems := [][2]string{
		{"stop: scheduler", "has no scheduler"}, {"stop: kubelet", "has no kubelet"},
		{"pause: node", "is paused"}, {"pause: sidecar/db", "is paused"},
		{"kill: node", "has exited with status 137"}, {"stop: sidecar/db", "has exited with status 137"},
	}
	for _, c := range []struct {
		machine string
		faults  []string
	}{
		{"worker", []string{"stop: kubelet", "stop: kubelet", "pause: node"}},
		{"worker", []string{"remove: /data/file", "pause: node", "pause: node"}},
		{"worker", []string{"remove: /data/file", "kill: node", "kill: node"}},
		{"worker", []string{"pause: node", "kill: node", "kill: node"}},
		{"control-plane", []string{"stop: scheduler", "stop: scheduler"}},
		{"db", []string{"stop: sidecar/db", "stop: sidecar/db"}},
		{"db", []string{"pause: sidecar/db", "pause: sidecar/db", "stop: sidecar/db"}},
	} {
		inEveryOrder(t, c.faults, func(t *testing.T, r *rig, active []string) {
			var want string
			for _, problem := range problems {
				if slices.Contains(active, problem[0]) {
					want = problem[1]
				}
			}
			assert.Check(t, cmp.Equal(r.machines[c.machine].Problem(), want), "under %q", active)
		})
	}
}

func TestANodeThatStaysDownLosesNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake.New(t), parse(t, "fill: {path: /data}", "kill: node"))
		r.injectAll()
		assert.NilError(t, r.Close(t.Context(), true))
		assert.Check(t, cmp.Len(r.differences(), 0))
	})
}

func TestARestartEndsAStop(t *testing.T) {
	for _, faults := range [][]string{
		{"stop: kubelet", "restart: kubelet"}, {"stop: kubelet", "reboot: node"}, {"kill: node", "reboot: node"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, fake.New(t), parse(t, faults...))
			r.injectAll()
			assert.Check(t, cmp.Len(r.differences(), 0), "after %q", faults)
			assert.Check(t, cmp.Len(r.State().Down, 0), "after %q", faults)
			assert.NilError(t, r.Close(t.Context(), true))
		})
	}
}
