//go:build linux

package node

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// Upgrade replaces a component with the one that the node has been handed, and starts that.
// flags are the scenario's own for it.
func Upgrade(ctx context.Context, component, version string, flags []string) error {
	program := protocol.ProgramOf(component)
	if len(flags) > 0 {
		try := exec.CommandContext(ctx, filepath.Join(protocol.UpgradeDir, program), append(flags, "--version")...)
		if output, err := try.CombinedOutput(); err != nil {
			said := regexp.MustCompile(`(?mi)^(error|unknown flag|invalid argument).*`).Find(output)
			return fmt.Errorf("%s %s does not start with %s. It says:\n%s",
				program, version, strings.Join(flags, " "), said)
		}
	}
	switch component {
	case "kubelet":
		return upgradeKubelet(ctx, version)
	case "kube-proxy":
		return upgradeProxy(ctx)
	}
	return upgradeStaticPod(ctx, component, version)
}

func install(component string) error {
	for _, program := range protocol.UpgradePrograms(component) {
		if err := os.Rename(filepath.Join(protocol.UpgradeDir, program), protocol.ProgramPath(program)); err != nil {
			return err
		}
	}
	return nil
}

var kubeadmVersion = regexp.MustCompile(`(?m)^kubernetesVersion: .*$`)

// upgradeStaticPod has the new kubeadm write the manifest, since a release may have dropped a flag of the old one.
// The old pod is gone first, so that the new binary never runs with the old flags.
func upgradeStaticPod(ctx context.Context, component, version string) error {
	const config = "/kind/kubeadm.conf"
	program := protocol.ProgramOf(component)
	if err := os.Remove(filepath.Join(manifestsDir, program+".yaml")); err != nil {
		return err
	}
	if err := endAll(ctx, program); err != nil {
		return fmt.Errorf("stopping the old %s: %w", program, err)
	}
	if err := install(component); err != nil {
		return err
	}
	if err := replaceIn(config, kubeadmVersion, "kubernetesVersion: "+version); err != nil {
		return err
	}
	awaitPodRemoved(ctx, program)
	return run(ctx, "", "kubeadm", "init", "phase", "control-plane", component, "--config", config)
}

// awaitPodRemoved saves time only: a kubelet that still has the old static pod puts the new one off for over 10
// seconds.
func awaitPodRemoved(ctx context.Context, program string) {
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	_ = poll(ctx, 50*time.Millisecond, func() bool {
		folders, _ := filepath.Glob("/var/lib/kubelet/pods/*/containers/" + program) // the pattern is sound
		return len(folders) == 0
	})
}

// endAll gives a program a moment to end by itself. An API server would wait a minute for its watches.
func endAll(ctx context.Context, program string) error {
	const grace = 2 * time.Second
	began := time.Now()
	return poll(ctx, 50*time.Millisecond, func() bool {
		pid := findProcess(program)
		if pid != 0 && time.Since(began) > grace {
			_ = unix.Kill(pid, unix.SIGKILL) // it may just have ended
		}
		return pid == 0
	})
}

func upgradeProxy(ctx context.Context) error {
	if err := install("kube-proxy"); err != nil {
		return err
	}
	if err := run(ctx, "", "systemctl", "restart", "kube-proxy"); err != nil {
		return err
	}
	return poll(ctx, 100*time.Millisecond, func() bool { return probe(ctx, "http://127.0.0.1:10256/healthz") == nil })
}

func upgradeKubelet(ctx context.Context, version string) error {
	if err := run(ctx, "", "systemctl", "stop", "kubelet"); err != nil {
		return err
	}
	if err := install("kubelet"); err != nil {
		return err
	}
	if err := dropRemovedFlags(ctx); err != nil {
		return err
	}
	if err := allowCgroupV1(version); err != nil {
		return err
	}
	err := run(ctx, "", "systemctl", "start", "kubelet")
	if err != nil || !exists(filepath.Join(manifestsDir, "etcd.yaml")) {
		return err
	}
	return awaitStaticPods(ctx)
}

// awaitStaticPods waits until each of the control plane's processes is in the pod that the new kubelet wants for it.
func awaitStaticPods(ctx context.Context) error {
	const credentials = "/etc/kubernetes/pki/apiserver-kubelet-client"
	pair, err := tls.LoadX509KeyPair(credentials+".crt", credentials+".key")
	if err != nil {
		return err
	}
	// The kubelet signs its own certificate.
	config := &tls.Config{Certificates: []tls.Certificate{pair}, InsecureSkipVerify: true}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://127.0.0.1:10250/pods", nil)
	if err != nil {
		return err
	}
	return poll(ctx, 200*time.Millisecond, func() bool {
		response, err := client.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		var pods struct {
			Items []struct{ Metadata struct{ Name, UID string } }
		}
		_ = json.NewDecoder(response.Body).Decode(&pods) // it refuses while the API server is down
		waiting, running := []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}, processes()
		for _, pod := range pods.Items {
			program, _, _ := strings.Cut(pod.Metadata.Name, "-"+protocol.ControlPlane)
			if strings.Contains(readText(fmt.Sprintf("/proc/%d/cgroup", running[program])), pod.Metadata.UID) {
				waiting = slices.DeleteFunc(waiting, func(name string) bool { return name == program })
			}
		}
		return len(waiting) == 0
	})
}

var kubeadmFlag = regexp.MustCompile(`(--[\w-]+)=[^\s"]*`)

// dropRemovedFlags does what release notes ask of an administrator, for the flags that kubeadm gave the old kubelet.
func dropRemovedFlags(ctx context.Context) error {
	const path = "/var/lib/kubelet/kubeadm-flags.env"
	return writeFile(path, kubeadmFlag.ReplaceAllStringFunc(readText(path), func(flag string) string {
		output, _ := exec.CommandContext(ctx, "kubelet", flag, "--version").CombinedOutput() // its words tell
		if strings.Contains(string(output), "unknown flag") {
			return ""
		}
		return flag
	})+"\n")
}

// allowCgroupV1 sets what a new cluster of that release gets on such a host.
func allowCgroupV1(version string) error {
	const path, firstRefusing = "/var/lib/kubelet/config.yaml", 35
	var minor int
	_, _ = fmt.Sscanf(version, "v1.%d", &minor) // relapse has parsed it
	if minor < firstRefusing || cgroupV2() || strings.Contains(readText(path), "failCgroupV1:") {
		return nil
	}
	return writeFile(path, readText(path)+"\nfailCgroupV1: false\n")
}
