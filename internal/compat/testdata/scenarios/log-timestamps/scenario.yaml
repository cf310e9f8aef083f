apiVersion: relapse/v1
kind: Scenario
name: log-timestamps
summary: Logs read with timestamps get extra timestamps in the middle of a long line
references: [https://github.com/kubernetes/kubernetes/pull/113481]
fidelity: exact
tags: [kubelet, logs, quick]
steps:
  - apply: pod.yaml
  - wait: {log: {pod: web, message: '^x+$'}}
  - wait: {pod: {name: web, phase: Running}}
  # Each run of x is squeezed to one, to keep the output short.
  - exec: {in: node/control-plane, command: [bash, -o, pipefail, -c, kubectl logs --timestamps -n ((namespace)) web | tr -s x]}
    name: read
bug:
  - step: {name: read, output: 'x\d{4}-\d\d-\d\dT\S+ x'}
fixed:
  - step: {name: read, output: '^\S+Z x\n$'}
cases:
  - {kubernetes: 1.25.3, expect: bug}
  - {kubernetes: 1.29.4, expect: fixed}
