apiVersion: relapse/v1
kind: Scenario
name: outages
summary: A pod is evicted from a frozen node after its toleration, and all that comes back has the cluster's time
cluster:
  clock: skip
  nodes: [{role: control-plane}, {role: worker}]
sidecars: [{name: host, host: modern}]
steps:
  - kubectl: [run, web, --image=busybox, --, sleep, "86400"]
  - wait: {pod: {name: web, ready: true}}
  - fault: {pause: node/worker, for: 7m}
  - wait: {object: {ref: pod/web, cel: '!has(self.metadata.deletionTimestamp)'}, for: 5m}
    timeout: 6m
  - wait: {pod: {name: web}, absent: true, for: 1s}
    timeout: 5m
  - fault: {reboot: node/worker}
  - fault: {kill: kubelet}
  - {exec: {in: node/control-plane, command: [date, +%s]}, saveAs: before}
  - kubectl: [run, nap, --image=busybox, --restart=Never, --, sh, -c, 'sleep 30; expr $(date +%s) - ((before))']
  - wait: {pod: {name: nap, phase: Succeeded}}
  - {name: side, exec: {in: sidecar/host, command: [sh, -c, 'expr $(date +%s) - ((before))']}}
fixed:
  - log: {pod: nap, message: '^[3-8]\d$'}
  - step: {name: side, output: '^[3-8]\d$'}
