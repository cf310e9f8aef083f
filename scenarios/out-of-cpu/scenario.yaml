apiVersion: relapse/v1
kind: Scenario
name: out-of-cpu
summary: The kubelet rejects a pod as OutOfcpu although the pod before it has finished
references: [https://github.com/kubernetes/kubernetes/issues/106884]
fidelity: exact
tags: [kubelet, scheduler, race]
isolation: namespace
attempts: 3
timeout: 3m
steps:
  - apply: counter.yaml
  - wait: {pod: {name: counter, phase: Running}}
  # Three fifths of what the control plane leaves free, so that two never fit.
  - exec: {in: pod/counter, command: [sh, -c, 'echo $(( ($(grep -c ^processor /proc/cpuinfo) * 1000 - 650) * 3 / 5 ))m']}
    saveAs: cpu
  - apply: job.yaml
bug:
  - event: &rejected {object: pod, reason: OutOfcpu}
fixed:
  - object: {ref: job/queue, cel: self.status.succeeded == 4}
  - event: *rejected
    absent: true
    for: 1s
phrases:
  - message: "OutOfcpu|Node didn't have enough resource: cpu"
cases:
  - {kubernetes: 1.23.5, expect: bug}
  - {kubernetes: 1.23.6, expect: fixed}
  - {kubernetes: 1.21.2, expect: fixed}
  - {kubernetes: 1.22.4, expect: bug}
