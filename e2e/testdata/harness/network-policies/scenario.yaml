apiVersion: relapse/v1
kind: Scenario
name: network-policies
summary: Policies allow what they allow and deny the rest, on and across nodes, at once, and beside a fault
cluster:
  nodes: [{role: control-plane}, {role: worker}]
vars:
  reaches: 'nc -z -w 5 "$0" "$1"'
  misses: '! nc -z -w 1 "$0" "$1"'
steps:
  - apply: app.yaml
  - wait: {pod: {name: "*", ready: true}, count: 4}
  - {get: {object: pod/web, cel: self.status.podIP}, saveAs: web}
  - {get: {object: pod/near, cel: self.status.podIP}, saveAs: near}
  - exec: {in: pod/stranger, command: [sh, -c, 'until ((reaches)); do :; done', web, "80"]}

  # Ingress: one port, for friends alone, by address and through the Service.
  - apply: policies.yaml
  - exec: {in: pod/stranger, command: [sh, -c, ((misses)), ((web)), "8080"]}
  - exec: {in: pod/stranger, command: [sh, -c, ((misses)), web, "80"]}
  - exec: {in: pod/near, command: [sh, -c, ((misses)), ((web)), "8080"]}
  - exec: {in: pod/friend, command: [sh, -c, ((reaches)), ((web)), "8080"]}
  - exec: {in: pod/friend, command: [sh, -c, ((reaches)), web, "80"]}
  - exec: {in: pod/friend, command: [sh, -c, ((misses)), ((web)), "9090"]}
  # The other node is a stranger too.
  - exec: {in: node/worker, command: [sh, -c, '! /relapse/busybox timeout 1 /relapse/busybox wget -qO- http://((web)):8080']}
  - patch: {object: pod/near, merge: {metadata: {labels: {role: friend}}}}
  - exec: {in: pod/near, command: [sh, -c, ((reaches)), ((web)), "8080"]}

  # Egress, from a pod's first packet on.
  - apply: confined.yaml
  - wait: {pod: {name: confined, phase: Succeeded}}

  # A fault still hits what a policy lets through, and lets nothing else through.
  - fault: {delay: {from: pod/friend, to: pod/web, latency: 1500ms}, for: 4s}
  - exec: {in: pod/friend, command: [sh, -c, ((misses)), ((web)), "8080"]}
  - exec: {in: pod/friend, command: [sh, -c, ((reaches)), ((web)), "8080"]}
  - exec: {in: pod/friend, command: [sh, -c, '! nc -z -w 3 ((web)) 9090']}

  - {exec: {in: pod/stranger, command: [sh, -c, ((misses)), ((web)), "8080"]}, name: still}
fixed:
  - log: {pod: confined, message: ^kept from near and let through to web$}
  - step: {name: still, exitCode: 0}
  # This comes from the worker.
  - http: {service: web, status: 200}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
