//go:build linux

package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/nfs"
	"github.com/relapse-project/relapse/internal/agent/protocol"
)

type component struct{ name, program, health string }

// readyPath leaves out two start-up hooks on a node that has started from a snapshot. They idle for a second, and
// then create roles and priority classes that it has already. After a reboot they count, since nothing holds back
// the controller manager then, which looks healthy and exits if they take ten seconds.
func readyPath() string {
	if exists(restoredPath) {
		return "/readyz?exclude=poststarthook/rbac/bootstrap-roles" +
			"&exclude=poststarthook/scheduling/bootstrap-system-priority-classes"
	}
	return "/readyz"
}

func controlPlane() []component {
	return []component{
		{"etcd", "etcd", "http://127.0.0.1:2381/health"},
		{"apiserver", "kube-apiserver", "https://127.0.0.1:6443" + readyPath()},
		{"controller-manager", "kube-controller-manager", "https://127.0.0.1:10257/healthz"},
		{"scheduler", "kube-scheduler", "https://127.0.0.1:10259/healthz"},
	}
}

// Status checks every component that this node should run. One that has a problem is checked again
// until wait has passed, and each check may take up to timeout.
func Status(ctx context.Context, wait, timeout time.Duration) protocol.Status {
	deadline := time.Now().Add(wait)
	components := []component{{"kubelet", "kubelet", "http://127.0.0.1:10248/healthz"}, {"runtime", "containerd", ""}}
	if exists(crioPath) {
		components[1].program = "crio"
	}
	if exists("/etc/kubernetes/pki/ca.key") {
		components = append(components, controlPlane()...)
	}
	if exists(protocol.PolicyUnit) {
		health := "http://" + protocol.PolicyAddress + "/healthz"
		components = append(components, component{protocol.PolicyProgram, protocol.PolicyProgram, health})
	}
	status := protocol.Status{
		MachineID:  readText("/etc/machine-id"),
		NFSHelper:  exists(nfs.UsedMarker),
		Components: make([]protocol.Component, len(components)),
	}
	var checks sync.WaitGroup
	for i, c := range components {
		checks.Go(func() {
			_ = poll(ctx, 40*time.Millisecond, func() bool { // the last problem says more
				status.Components[i] = protocol.Component{Name: c.name, PID: findProcess(c.program)}
				ctx, cancel := context.WithTimeout(ctx, timeout)
				defer cancel()
				err := c.check(ctx, status.Components[i].PID)
				if err != nil {
					status.Components[i].Problem = err.Error()
				}
				return err == nil || time.Now().After(deadline)
			})
		})
	}
	checks.Wait()
	status.Programs = slices.Sorted(maps.Keys(processes()))
	status.Slowdown = slowdown(timeWork)
	return status
}

func (c component) check(ctx context.Context, pid int) error {
	switch {
	case pid == 0:
		return errors.New(protocol.NotRunning)
	case isSuspended(pid):
		return errors.New(protocol.Suspended)
	case c.health == "":
		return nil
	}
	if err := probe(ctx, c.health); err != nil {
		return fmt.Errorf("is not healthy: %w", err)
	}
	return nil
}

// Health endpoints have self-signed certificates, and a probe sends nothing secret.
var probeClient = &http.Client{
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
}

func probe(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // so that the next probe needs no new handshake
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, response.Status)
	}
	return nil
}
