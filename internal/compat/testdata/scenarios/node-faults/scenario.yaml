apiVersion: relapse/v1
kind: Scenario
name: node-faults
summary: A node pauses, is killed and reboots, and runs pods afterwards
cluster:
  nodes: [{role: control-plane}, {role: worker}]
vars:
  ask: kubectl --request-timeout=1s get --raw /api/v1/nodes/worker/proxy/healthz
  init: cut -d' ' -f22 /proc/1/stat # when systemd started
steps:
  - fault: {pause: node/worker, for: 5s}
  - exec: {in: node/control-plane, command: [sh, -c, '! ((ask))']}
  - exec: {in: node/control-plane, command: [sh, -c, 'until ((ask)); do sleep 0.3; done']}
  - {exec: {in: node, command: [sh, -c, ((init))]}, saveAs: first}
  - fault: {kill: node/worker, for: 4s}
  - exec: {in: node/control-plane, command: [sh, -c, '! ((ask))']}
  - exec: {in: node/control-plane, command: [sh, -c, 'until ((ask)); do sleep 0.3; done']}
  - {exec: {in: node, command: [sh, -c, 'test $( ((init)) ) -gt ((first)) && ((init))']}, saveAs: second}
  - fault: {reboot: node/worker}
  - exec: {in: node, command: [sh, -c, 'test $( ((init)) ) -gt ((second))']}
  - fault: {reboot: node/control-plane}
  - apply: pod.yaml
timeout: 3m
bug:
  - pod: {name: web, phase: Failed}
fixed:
  - log: {pod: web, message: up}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
