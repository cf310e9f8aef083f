apiVersion: relapse/v1
kind: Scenario
name: eviction-full-grace
summary: A pod evicted for overfilling its emptyDir gets its whole grace period
references: [https://github.com/kubernetes/kubernetes/pull/124063, https://github.com/kubernetes/kubernetes/issues/115819]
fidelity: exact
tags: [kubelet, eviction]
cluster:
  kubelet: {volumeStatsAggPeriod: 5s}
steps:
  - apply: pod.yaml
  - wait: {pod: {name: hog, phase: Running}}
  - exec: {in: pod/hog, command: [dd, if=/dev/zero, of=/scratch/fill, bs=1M, count=8]}
    trigger: true
  - wait: {event: {object: pod/hog, reason: Evicted}}
    timeout: 3m
bug:
  - object: {ref: pod/hog, cel: 'has(self.status.containerStatuses[0].state.running)'}
    for: 30s
fixed:
  - object: {ref: pod/hog, cel: 'self.status.phase == "Failed" && has(self.status.containerStatuses[0].state.terminated)'}
phrases: []
cases:
  - {kubernetes: 1.29.4, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
