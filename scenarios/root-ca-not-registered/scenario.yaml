apiVersion: relapse/v1
kind: Scenario
name: root-ca-not-registered
summary: Pods that finish quickly get a FailedMount warning that kube-root-ca.crt is not registered
references: [https://github.com/kubernetes/kubernetes/issues/105204]
fidelity: exact
tags: [kubelet, storage, events, race]
requires: {kubernetes: ">=1.21"}
isolation: namespace
attempts: 3
timeout: 3m
steps:
  - apply: job.yaml
bug:
  - event: &unregistered {object: pod, reason: FailedMount, message: '"kube-root-ca\.crt" not registered'}
fixed:
  - object: {ref: job/burst, cel: self.status.succeeded == 8}
    for: 3s
  - event: *unregistered
    absent: true
    for: 3s
phrases:
  - message: '"kube-root-ca\.crt" not registered'
cases:
  - {kubernetes: 1.23.5, expect: bug}
  - {kubernetes: 1.23.6, expect: fixed}
  - {kubernetes: 1.21.2, expect: fixed}
  - {kubernetes: 1.22.4, expect: bug}
