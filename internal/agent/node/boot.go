//go:build linux

// Package node is the part of the agent that sets up, saves, restores and inspects a cluster node.
package node

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/tracer"
)

// Boot is a node's entrypoint. It prepares the container and becomes next: systemd, or the
// entrypoint of a ready kind image, which sets up its own mounts, cgroups and runtime.
func Boot(ctx context.Context, ready bool, next []string) error {
	spec, managed, err := awaitSpec(ctx)
	if err != nil {
		return err
	}
	steps := []func() error{
		coverTunables,
		func() error { return setUpNetwork(ctx, spec, managed, ready) },
		func() error { return MirrorRegistries(ctx) },
	}
	if !ready {
		steps = append(steps, setUpMounts, hideCloud, setUpIdentity, createCgroups, configureRuntimes,
			func() error { return restore(spec) },
			func() error { return prepareWake(spec, managed) })
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return tracer.Own.Boot(ctx, next[0], next)
}

var workerName = regexp.MustCompile(`-worker(\d*)$`)

// awaitSpec waits for relapse to say who this node is. Under plain kind nobody will, so the
// node takes a pod range from kind's naming and stays unsealed.
func awaitSpec(ctx context.Context) (spec protocol.NodeSpec, managed bool, err error) {
	hostname, err := os.Hostname()
	if err != nil {
		return spec, false, err
	}
	if !strings.HasPrefix(hostname, protocol.ManagedPrefix) && !exists(protocol.SpecPath) {
		index := 0
		if match := workerName.FindStringSubmatch(hostname); match != nil {
			number, _ := strconv.Atoi(match[1])
			index = max(number, 1)
		}
		peers := append(make([]protocol.Peer, index), protocol.Peer{Name: hostname})
		return protocol.NodeSpec{Name: hostname, Nodes: peers}, false, nil
	}
	// relapse decides when a start has stalled. This only ends a node whose relapse was killed.
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	err = poll(ctx, 5*time.Millisecond, func() bool {
		return json.Unmarshal([]byte(readText(protocol.SpecPath)), &spec) == nil
	})
	if err != nil {
		return spec, true, fmt.Errorf("waiting for %s: %w", protocol.SpecPath, err)
	}
	return spec, true, nil
}

// ownSpec is what a managed node was told as it booted.
func ownSpec() (spec protocol.NodeSpec, err error) {
	if err := json.Unmarshal([]byte(readText(protocol.SpecPath)), &spec); err != nil {
		return spec, fmt.Errorf("reading %s: %w", protocol.SpecPath, err)
	}
	return spec, nil
}

func setUpMounts() error {
	// systemd takes a read-only /sys as the sign to keep its hands off the host's devices.
	err := unix.Mount("", "/sys", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
	if err != nil && !inUserNamespace() {
		return fmt.Errorf("making /sys read-only: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
		return fmt.Errorf("sharing mounts: %w", err)
	}
	return errors.Join(writeFile(etcdInPod, ""), unix.Mount(etcdBinary, etcdInPod, "", unix.MS_BIND, ""))
}

// hideCloud keeps a kubelet on Compute Engine from waiting for the metadata server, which is beyond the seal.
func hideCloud() error {
	const product, cover = "/sys/class/dmi/id/product_name", "/relapse/product-name"
	if !strings.Contains(readText(product), "Google") {
		return nil
	}
	return errors.Join(writeFile(cover, "kind\n"), unix.Mount(cover, product, "", unix.MS_BIND, ""))
}

// setUpIdentity gives a new node its own machine id, which a reboot keeps.
func setUpIdentity() error {
	if readText("/etc/machine-id") != "" {
		return nil
	}
	id := make([]byte, 16)
	_, _ = rand.Read(id)
	return errors.Join(os.RemoveAll("/etc/machine-id"), writeFile("/etc/machine-id", fmt.Sprintf("%x\n", id)))
}

func inUserNamespace() bool {
	return !strings.HasSuffix(readText("/proc/self/uid_map"), " 4294967295")
}

// minor is the minor version of the cluster's release.
func minor() int {
	var major, minor int
	_, _ = fmt.Sscanf(readText("/kind/version"), "v%d.%d", &major, &minor)
	return minor
}
