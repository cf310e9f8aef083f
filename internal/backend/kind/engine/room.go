package engine

import (
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Room is what the engine's host has for clusters. What cannot be seen from here is 0.
type Room struct {
	Cores int
	// Memory and Disk are in bytes. Memory is what the host has in all, and Disk what is free.
	Memory, Disk int64
	// The inotify limits are for each user, and all nodes share one.
	InotifyInstances, InotifyWatches int64
	// TimeScale, if above 1, says that the cores are so many times slower than usual.
	TimeScale float64
}

// What a node takes while it runs a scenario, with some to spare.
const (
	nodeMemory  = 2 << 30
	nodeDisk    = 512 << 20
	nodeInotify = 40
	// hostInotify is left for the host's own services.
	hostInotify = 32
)

// Room measures the engine's host.
func (e *Engine) Room() Room {
	room := Room{}
	// An engine in a virtual machine, or on another one, has limits and a disk of its own.
	if e.OnThisKernel() {
		room = HostRoom(e.info.DockerRootDir)
	}
	room.Cores, room.Memory, room.TimeScale = e.info.NCPU, e.info.MemTotal, e.TimeScale
	return room
}

// OnThisKernel says whether the engine's containers share this process's kernel.
func (e *Engine) OnThisKernel() bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return strings.HasPrefix(e.Host, "unix://") && strings.TrimSpace(string(release)) == e.info.KernelVersion
}

// HostRoom measures this host, and the disk that has dir.
func HostRoom(dir string) Room {
	return Room{
		Memory:           readNumber("/proc/meminfo", 1) << 10,
		Disk:             FreeDisk(dir),
		InotifyInstances: readNumber("/proc/sys/fs/inotify/max_user_instances", 0),
		InotifyWatches:   readNumber("/proc/sys/fs/inotify/max_user_watches", 0),
	}
}

// FreeDisk is the bytes free where dir is, or 0. Only root may look into an engine's folder, so its parents are tried
// too.
func FreeDisk(dir string) int64 {
	for ; dir != "" && dir != "/"; dir = dir[:max(0, strings.LastIndex(dir, "/"))] {
		var stats unix.Statfs_t
		if unix.Statfs(dir, &stats) == nil {
			return int64(stats.Bavail) * int64(stats.Bsize) //nolint:unconvert // narrower on macOS
		}
	}
	return 0
}

// readNumber reads the word at index in a file, or 0.
func readNumber(path string, index int) int64 {
	content, _ := os.ReadFile(path)
	words := strings.Fields(string(content))
	if index >= len(words) {
		return 0
	}
	number, _ := strconv.ParseInt(words[index], 10, 64)
	return number
}

// Clusters is how many one-node clusters fit at once, at least one, and the name of what limits them.
func (r Room) Clusters() (count int, limit string) {
	// A cluster that waits takes a fifth of a core.
	count, limit = max(1, int(float64(3*max(1, r.Cores))/max(1, r.TimeScale))), "cores"
	for _, other := range []struct {
		name      string
		has, fits int64
	}{
		{"memory", r.Memory, r.Memory / nodeMemory},
		{"disk", r.Disk, r.Disk / nodeDisk / 2}, // the other half is for images
		{"inotify", r.InotifyInstances, r.Nodes()},
	} {
		if other.has > 0 && other.fits < int64(count) {
			count, limit = max(1, int(other.fits)), other.name
		}
	}
	return count, limit
}

// Nodes is how many nodes the inotify limit lets run at once, at least one. One more would fail to start.
func (r Room) Nodes() int64 {
	if r.InotifyInstances == 0 {
		return math.MaxInt32
	}
	return max(1, (r.InotifyInstances-hostInotify)/nodeInotify)
}

// RaiseInotify is the command that makes room for many nodes.
const RaiseInotify = "sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288"
