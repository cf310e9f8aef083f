apiVersion: relapse/v1
kind: Scenario
name: component-faults
summary: Each component stops, restarts and is killed, and the watches outlive the API server
vars: {gone: '! pgrep -f "^[^ ]*$0( |$)"', back: 'until pgrep -f "^[^ ]*$0( |$)"; do sleep 0.3; done'}
steps:
  - fault: {stop: kubelet, for: 3s}
  - exec: {in: node, command: [sh, -c, ((gone)), kubelet]}
  - exec: {in: node, command: [sh, -c, ((back)), kubelet]}
  - fault: {stop: runtime, for: 3s}
  - exec: {in: node, command: [sh, -c, ((gone)), containerd]}
  - {exec: {in: node, command: [sh, -c, ((back)), containerd]}, saveAs: runtime}
  - fault: {restart: runtime}
  - exec: {in: node, command: [sh, -c, '! test -e /proc/((runtime)) && pgrep -x containerd']}
  - {exec: {in: node, command: [sh, -c, ((back)), kubelet]}, saveAs: kubelet}
  - fault: {kill: kubelet}
  - exec: {in: node, command: [sh, -c, '! test -e /proc/((kubelet)) && pgrep -x kubelet']}

  # With no scheduler the pod waits, and with it back the pod runs.
  - fault: {stop: scheduler, for: 8s}
  - apply: pod.yaml
  - wait: {object: {ref: pod/web, cel: '!has(self.spec.nodeName)'}, for: 3s}
  - wait: {pod: {name: web, phase: Running}}
  - {exec: {in: node, command: [sh, -c, ((back)), kube-controller-manager]}, saveAs: manager}
  - fault: {kill: controller-manager}
  - exec: {in: node, command: [sh, -c, '! test -e /proc/((manager))']}
  - fault: {stop: etcd, for: 3s}
  - exec: {in: node, command: [sh, -c, ((gone)), etcd]}
  - exec: {in: node, command: [sh, -c, 'until kubectl get --raw /readyz; do sleep 0.5; done']}

  - fault: {kubelet: {config: {maxPods: 42}, flags: [--v=3]}, for: 15s}
  - wait: {object: {ref: node, cel: 'self.status.capacity.pods == "42"'}}
  - exec: {in: node, command: [pgrep, -f, "^/usr/bin/kubelet .*--v=3"]}
  - wait: {object: {ref: node, cel: 'self.status.capacity.pods == "110"'}}
  - exec: {in: node, command: [sh, -c, '! pgrep -f "^/usr/bin/kubelet .*--v=3"']}

  - {exec: {in: node, command: [sh, -c, ((back)), kube-apiserver]}, saveAs: api}
  - fault: {restart: apiserver}
  - exec: {in: node, command: [sh, -c, '! test -e /proc/((api))']}
  - {delete: {object: pod/web, gracePeriod: 1, wait: false}, name: delete}
timeout: 2m
bug:
  - pod: {name: web, phase: Running}
    for: 90s
fixed:
  - {event: {object: pod/web, reason: Killing}, since: delete}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
