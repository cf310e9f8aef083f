package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// usage is what the guest is using at one moment.
type usage struct{ memoryMiB, inotify, kubelets, nfsMounts int }

// measurePeaks samples the guest's usage until stop is called, which describes it.
func measurePeaks(ctx context.Context) (stop func() string) {
	ctx, cancel := context.WithCancel(ctx)
	idle := sample()
	peak := idle
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(15 * time.Second):
			}
			now := sample()
			peak = usage{
				max(peak.memoryMiB, now.memoryMiB), max(peak.inotify, now.inotify),
				max(peak.kubelets, now.kubelets), max(peak.nfsMounts, now.nfsMounts),
			}
		}
	}()
	return func() string {
		cancel()
		<-done
		return fmt.Sprintf(
			"nodes: %d\nmemory: %d MiB (%d before)\ninotify instances: %d (%d before)\nkernel NFS mounts: %d",
			peak.kubelets, peak.memoryMiB, idle.memoryMiB, peak.inotify, idle.inotify, peak.nfsMounts)
	}
}

func sample() usage {
	var total, free, available int
	_, _ = fmt.Sscanf(readText("/proc/meminfo"), "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB",
		&total, &free, &available)
	u := usage{memoryMiB: (total - available) >> 10}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if readText(process+"/comm") == "kubelet" {
			u.kubelets++
			u.nfsMounts += strings.Count(readText(process+"/mountinfo"), " - nfs")
		}
		files, _ := os.ReadDir(process + "/fd") // it may have ended
		for _, file := range files {
			if target, _ := os.Readlink(process + "/fd/" + file.Name()); target == "anon_inode:inotify" {
				u.inotify++
			}
		}
	}
	return u
}
