package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

const (
	pollPause = 100 * time.Millisecond
	// termGrace is how long a static pod's process may take to end. An API server would wait a minute for its watches.
	termGrace = 3 * time.Second
)

// component is a process of one node: a systemd unit or, if it has none, a static pod.
type component struct {
	node       backend.Machine
	name, unit string
}

func (in *Injector) component(node backend.Machine, name string) component {
	switch name {
	case "kubelet", scenario.KubeProxy:
		return component{node, name, name}
	case "runtime":
		return component{node, name, node.Info().RuntimeUnit}
	}
	if !slices.Contains(in.controlPlanes, node) {
		node = in.controlPlanes[0]
	}
	return component{node: node, name: name}
}

func (c component) outage() Outages { return Outages{{Node: c.node.Info().Name, Component: c.name}} }

func stopComponent(in *Injector, c component) *effect {
	return in.ofComponent(c, &effect{
		apply: c.stop, undo: c.start, witness: c.staysDown, overlap: overlap{holds: c.name, volatile: c.unit != ""},
	})
}

func restartComponent(in *Injector, c component) *effect {
	e := &effect{apply: c.restart, witness: done("gave it a new process"), overlap: overlap{starts: c.name}}
	return in.ofComponent(c, e)
}

func killComponent(in *Injector, c component) *effect {
	kill := func(ctx context.Context) error { return c.end(ctx, 0) }
	return in.ofComponent(c, &effect{apply: kill, witness: done("ended its process")})
}

func (in *Injector) ofComponent(c component, e *effect) *effect {
	e.machine, e.settle, e.down = c.node, in.waitHealthy(c), c.outage()
	if in.balancer != nil && e.down.Cover(c.node.Info().Name, "apiserver") {
		// Its kubelet may know no other API server, and the others see that it is silent.
		e.down = append(e.down, Outage{Node: c.node.Info().Name, Component: backend.ComponentReady})
	}
	return e
}

func (c component) staysDown(ctx context.Context) (sighting, error) {
	seen := sighting{met: 1, text: "kept it down"}
	pid, err := c.pid(ctx)
	if pid != 0 {
		seen.lapsed = fmt.Sprintf("something started the %s again", c.name)
	}
	return seen, err
}

// pid is the component's process, or 0. It waits for no health check.
func (c component) pid(ctx context.Context) (int, error) {
	status, err := c.statusWithin(ctx, time.Nanosecond)
	return status.PID, err
}

func (c component) status(ctx context.Context) (protocol.Component, error) {
	return c.statusWithin(ctx, protocol.ProbeTimeout)
}

func (c component) statusWithin(ctx context.Context, timeout time.Duration) (protocol.Component, error) {
	if c.name == scenario.KubeProxy {
		return proxyStatus(ctx, c.node)
	}
	status, err := backend.SlowNodeStatus(ctx, c.node, 0, timeout)
	if err != nil {
		return protocol.Component{}, fmt.Errorf("asking node %s about its %s: %w", c.node.Info().Name, c.name, err)
	}
	at := slices.IndexFunc(status.Components, func(other protocol.Component) bool { return other.Name == c.name })
	if at < 0 {
		return protocol.Component{}, fmt.Errorf("node %s has no %s", c.node.Info().Name, c.name)
	}
	return status.Components[at], nil
}

// waitHealthy does not wait for a component that another fault, or the bug, keeps down.
func (in *Injector) waitHealthy(c component) operation { return in.pollHealth(c, pollPause) }

func (in *Injector) pollHealth(c component, pause time.Duration) operation {
	return func(ctx context.Context) error {
		return kube.Poll(ctx, pause, func() error {
			if in.held().Cover(c.node.Info().Name, c.name) || c.name == scenario.KubeProxy && !in.hasAPI() {
				return nil
			}
			status, err := c.status(ctx)
			if err == nil && status.Problem != "" {
				err = fmt.Errorf("the %s %s", c.name, status.Problem)
			}
			return err
		})
	}
}

// end ends the present process: with TERM, and with KILL once grace is over.
func (c component) end(ctx context.Context, grace time.Duration) error {
	status, err := c.status(ctx)
	if err != nil {
		return err
	}
	if status.PID == 0 {
		return fmt.Errorf("the %s is not running", c.name)
	}
	return c.endProcess(ctx, status.PID, grace)
}

const killScript = `kill "$1" "$2" || true; ! test -e "/proc/$2/exe"`

func (c component) endProcess(ctx context.Context, pid int, grace time.Duration) error {
	deadline, signal := time.Now().Add(grace), "-TERM"
	return kube.Poll(ctx, pollPause, func() error {
		if !time.Now().Before(deadline) {
			signal = "-KILL"
		}
		err := shell(c.node, killScript, signal, fmt.Sprint(pid))(ctx)
		signal = "-0"
		if err != nil {
			return fmt.Errorf("the %s has not ended: %w", c.name, err)
		}
		return nil
	})
}

func (c component) systemctl(verb string) operation {
	return func(ctx context.Context) error {
		_, err := machines.Output(ctx, c.node, "systemctl", verb, c.unit)
		return err
	}
}

func (c component) restart(ctx context.Context) error {
	if c.unit == "" {
		return c.end(ctx, termGrace)
	}
	before, err := c.status(ctx)
	if err != nil {
		return err
	}
	if err := c.systemctl("restart")(ctx); err != nil {
		return err
	}
	after, err := c.status(ctx)
	if err == nil && after.PID != 0 && after.PID == before.PID {
		err = fmt.Errorf("the %s is still the same process", c.name)
	}
	return err
}

// manifests returns where a static pod's manifest is, and where it waits while the pod is stopped.
func (c component) manifests() (live, parked string) {
	file := "kube-" + c.name + ".yaml"
	if c.name == "etcd" {
		file = "etcd.yaml"
	}
	return "/etc/kubernetes/manifests/" + file, "/etc/kubernetes/" + file + ".stopped"
}

// moveManifestScript does nothing to a manifest that is already where it should go.
const moveManifestScript = `if [ -e "$1" ] || [ ! -e "$2" ]; then mv "$1" "$2"; fi`

// The first script prints the cgroup of a static pod's process, and the second fails while that has any process.
const (
	podScript     = `grep -om1 'pod[0-9a-f]\{32\}' "/proc/$1/cgroup" || true`
	podGoneScript = `! grep -qs "$1" /proc/[0-9]*/cgroup`
)

// holdEtcdScript fails in a ready-made node image, whose etcd relapse does not launch.
const holdEtcdScript = `test -s "${1%/*}/etcd"; touch "$1"`

// removalLimit is how long the kubelet may take to see that a manifest is gone. It reads the folder every 20 seconds.
const removalLimit = 30 * time.Second

func (c component) stop(ctx context.Context) error {
	if c.unit != "" {
		return inOrder(c.systemctl("stop"), c.endAll)(ctx)
	}
	// With etcd's manifest gone, the kubelet would wait for the API server for minutes, and not see it come back.
	if c.name == "etcd" && shell(c.node, holdEtcdScript, protocol.EtcdHold)(ctx) == nil {
		return c.endAll(ctx)
	}
	pid, err := c.pid(ctx)
	if err != nil {
		return err
	}
	pod, err := runScript(ctx, c.node, podScript, fmt.Sprint(pid))
	if err != nil {
		return err
	}
	live, parked := c.manifests()
	if err := shell(c.node, moveManifestScript, live, parked)(ctx); err != nil {
		return err
	}
	// Until the kubelet has taken the whole pod away, it may start the container again.
	for deadline := time.Now().Add(removalLimit); ; time.Sleep(pollPause) {
		gone := pod == "" || time.Now().After(deadline) || !c.hasKubelet(ctx) ||
			shell(c.node, podGoneScript, strings.TrimSpace(pod))(ctx) == nil
		if err := c.endAll(ctx); gone || err != nil {
			return err
		}
	}
}

// hasKubelet says whether the node can start or remove a pod.
func (c component) hasKubelet(ctx context.Context) bool {
	status, _ := backend.SlowNodeStatus(ctx, c.node, 0, time.Nanosecond) // the caller's next question reports it
	return !slices.ContainsFunc(status.Components, func(other protocol.Component) bool {
		return other.PID == 0 && (other.Name == "kubelet" || other.Name == "runtime")
	})
}

// endAll ends the component's processes until it has none.
func (c component) endAll(ctx context.Context) error {
	for {
		pid, err := c.pid(ctx)
		if err != nil || pid == 0 {
			return err
		}
		if err := c.endProcess(ctx, pid, termGrace); err != nil {
			return err
		}
	}
}

func (c component) start(ctx context.Context) error {
	if c.name == "etcd" && shell(c.node, `rm "$1"`, protocol.EtcdHold)(ctx) == nil {
		return nil
	}
	if live, parked := c.manifests(); c.unit == "" {
		return shell(c.node, moveManifestScript, parked, live)(ctx)
	}
	return c.systemctl("start")(ctx)
}
