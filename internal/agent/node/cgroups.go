//go:build linux

package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// kind roots the kubelet at /kubelet, which the systemd driver spells kubelet.slice.
var kubeletCgroups = []string{"kubelet", "kubelet.slice"}

func cgroupV2() bool { return exists(cgroupRoot + "/cgroup.controllers") }

// createCgroups makes the kubelet's root in each v1 hierarchy, before systemd starts.
func createCgroups() error {
	if cgroupV2() {
		return nil
	}
	// Kubelets before 1.19 take a pinned cgroup for the hierarchy's root, so they go without.
	if minor() < 19 {
		return eachV1Cgroup(func(string) error { return nil })
	}
	err := eachV1Cgroup(pin)
	if minor() < 24 || !exists(cgroupRoot+"/devices/cgroup.procs") {
		return err
	}
	// systemd has no use for these, and would now and then remove one just as the kubelet makes a
	// pod's cgroup in it. That pod would start ten seconds late.
	for _, class := range []string{"burstable", "besteffort"} {
		dir := cgroupRoot + "/devices/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-" + class + ".slice"
		err = errors.Join(err, os.MkdirAll(dir, 0o755), pin(dir))
	}
	return err
}

// pin keeps a cgroup: systemd removes empty ones that it does not know, but cannot remove a mount point.
func pin(dir string) error { return unix.Mount(dir, dir, "", unix.MS_BIND, "") }

// ensureCgroups runs before each start of the kubelet, when systemd has had its say.
func ensureCgroups() error {
	if !cgroupV2() {
		return eachV1Cgroup(func(string) error { return nil })
	}
	// A v2 cgroup that holds processes cannot hand controllers down, and `docker exec` joins the root.
	for pid := range strings.FieldsSeq(readText(cgroupRoot + "/cgroup.procs")) {
		_ = os.WriteFile(cgroupRoot+"/init.scope/cgroup.procs", []byte(pid), 0) // it may have ended
	}
	for _, name := range append([]string{""}, kubeletCgroups...) {
		dir := filepath.Join(cgroupRoot, name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for controller := range strings.FieldsSeq(readText(dir + "/cgroup.controllers")) {
			if err := os.WriteFile(dir+"/cgroup.subtree_control", []byte("+"+controller), 0); err != nil {
				return fmt.Errorf("enabling the %s controller: %w", controller, err)
			}
		}
	}
	return nil
}

// LeaveRootCgroup moves this process out of the way, if it was started in a node that was still booting.
func LeaveRootCgroup() {
	if cgroupV2() && readText("/proc/self/cgroup") == "0::/" && exists("/kind/version") {
		_ = writeFile(cgroupRoot+"/init.scope/cgroup.procs", fmt.Sprint(os.Getpid())) // ensureCgroups tries again
	}
}

func eachV1Cgroup(then func(dir string) error) error {
	hierarchies, err := os.ReadDir(cgroupRoot)
	if err != nil {
		return err
	}
	for _, hierarchy := range hierarchies {
		// cpu and cpuacct are links where they share a hierarchy; where they do not, systemd leaves an empty
		// cpu,cpuacct.
		if !hierarchy.IsDir() || !exists(filepath.Join(cgroupRoot, hierarchy.Name(), "cgroup.procs")) {
			continue
		}
		for _, name := range kubeletCgroups {
			parent := filepath.Join(cgroupRoot, hierarchy.Name())
			dir := filepath.Join(parent, name)
			err := os.MkdirAll(dir, 0o755)
			// A new cpuset has no CPUs or memory nodes, and so takes no process.
			for _, file := range []string{"/cpuset.cpus", "/cpuset.mems"} {
				if value := readText(parent + file); value != "" {
					err = errors.Join(err, os.WriteFile(dir+file, []byte(value), 0))
				}
			}
			if err = errors.Join(err, then(dir)); err != nil {
				return fmt.Errorf("creating cgroup %s: %w", dir, err)
			}
		}
	}
	return nil
}
