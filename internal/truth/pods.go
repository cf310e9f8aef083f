package truth

import (
	"cmp"
	"fmt"
	"strings"
)

// pod is one of a subject. A marked pod shows its mark to every kind of observation, and an unmarked one never does.
type pod struct {
	name   string
	marked bool
	// labels are the keys that it has, each with the value web.
	labels []string
	// node is empty for wherever the scheduler puts it.
	node string
	// ends is set if its container is not started again.
	ends bool
}

// podScript serves /marked and a metric. The line and the event come from the first container only, so that after a
// restart they are in the past. It exits once `stop` is run in it.
const podScript = `mkdir /tmp/www; cd /tmp/www; echo "marked $MARK" >metrics; ` +
	`[ $MARK = 0 ] || { touch marked; [ -e /state/ran ] || echo marked; }; touch /state/ran; ` +
	`httpd -p 8080; mkfifo /tmp/stop; echo serving; read word </tmp/stop`

// probeScript fails once in a marked pod, for which the kubelet sends one event.
const probeScript = `[ $MARK = 0 ] || [ -e /state/probed ] || { touch /state/probed; echo marked; exit 1; }`

// manifest runs a probe only where events are asked about, since probes cost more than all else. An unmarked pod is
// never ready.
func (p pod) manifest(probed bool) string {
	mark, probe := 1, ""
	if !p.marked {
		mark, probe = 0, "\n      readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 3600}"
	}
	if probed {
		probe += fmt.Sprintf(
			"\n      startupProbe: {exec: {command: [sh, -c, %q]}, periodSeconds: 1, timeoutSeconds: 30}", probeScript)
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {%s: web}}
spec:
  nodeName: %q
  restartPolicy: %s
  terminationGracePeriodSeconds: 0
  automountServiceAccountToken: false
  volumes: [{name: state, emptyDir: {}}]
  containers:
    - name: main
      image: busybox
      command: [sh, -c, %q]
      env: [{name: MARK, value: "%d"}]
      ports: [{containerPort: 8080}]
      volumeMounts: [{name: state, mountPath: /state}]%s
`, p.name, strings.Join(append([]string{"subject"}, p.labels...), ": web, "), p.node, choose(p.ends, "Never", "Always"),
		podScript, mark, probe)
}

func manifests(pods []pod, probed bool) string {
	var all []string
	for _, p := range pods {
		all = append(all, p.manifest(probed))
	}
	return strings.Join(all, "---\n")
}

// stop is a step that makes the pod's container exit with code 0.
func (p pod) stop() string {
	return fmt.Sprintf("{exec: {in: pod/%s, command: [sh, -c, 'echo >/tmp/stop']}, allowFailure: true}", p.name)
}

// file is a scenario's file after its name. Each item is YAML in flow style.
type file struct {
	// shares is set if it can run beside others on one cluster.
	shares bool
	// cluster is the value of that key.
	cluster, timeout  string
	steps, bug, fixed []string
}

func (f file) String() string {
	text := fmt.Sprintf("timeout: %s\n", cmp.Or(f.timeout, "60s"))
	if f.shares {
		text += "isolation: namespace\n"
	}
	if f.cluster != "" {
		text += "cluster: " + f.cluster + "\n"
	}
	list := func(key string, items []string) {
		if len(items) > 0 {
			text += key + ":\n  - " + strings.Join(items, "\n  - ") + "\n"
		}
	}
	list("steps", f.steps)
	list("bug", f.bug)
	list("fixed", f.fixed)
	return text
}

const twoNodes = "{nodes: [{role: control-plane}, {role: worker}]}"

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
