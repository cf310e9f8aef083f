apiVersion: relapse/v1
kind: Scenario
name: edges
summary: A namespace from saveAs is watched, a Node's event is in default, and overlapping faults each last their own time
vars:
  holds: 'test "$(cat /etc/edges 2>/dev/null)" = "$0"'
steps:
  - {exec: {in: node, command: [echo, kube-public]}, saveAs: place}
  - {apply: elsewhere.yaml, trigger: true}
  - fault: {write: {path: /etc/edges, content: first}, for: 2s}
  - fault: {write: {path: /etc/edges, content: second}, for: 6s}
  - sleep: 3s
  - exec: {in: node, command: [sh, -c, ((holds)), second]}
  - exec: {in: node, command: [sh, -c, 'while test -e /etc/edges; do sleep 0.2; done']}
  - fault: {kubelet: {config: {maxPods: 50}}, for: 8s}
  - fault: {kubelet: {flags: [--system-reserved=cpu=123m]}}
  - wait: {object: {ref: node, cel: self.status.capacity.pods == "50"}}
  - wait: {object: {ref: node, cel: self.status.capacity.pods == "110"}}
fixed:
  - object: {ref: configmap/edges, namespace: ((place))}
  - event: {object: node/((node)), namespace: default, reason: Starting}
  - object: {ref: node, cel: self.status.allocatable.cpu.endsWith("877m")}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
