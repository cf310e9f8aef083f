apiVersion: relapse/v1
kind: Scenario
name: poststart-sleep
summary: A pod with a postStart sleep and no preStop hook stays Pending, because the API server panics on its status
references: [https://github.com/kubernetes/kubernetes/issues/129907]
fidelity: exact
tags: [apiserver, lifecycle, quick]
requires: {kubernetes: ">=1.30"}
steps:
  - apply: pod.yaml
  - wait: {event: {object: pod/web, reason: Started}}
bug:
  - log: {pod: kube-apiserver-*, namespace: kube-system, message: podLifecycleSleepActionZeroValueInUse}
  - object: {ref: pod/web, cel: 'self.status.phase == "Pending" && !has(self.status.containerStatuses)'}
    for: 5s
fixed:
  - pod: {name: web, phase: Running}
    for: 1s
phrases:
  - message: podLifecycleSleepActionZeroValueInUse
  - message: '/pods/[^/]+/status": stream error: stream ID \d+; INTERNAL_ERROR'
cases:
  - {kubernetes: 1.32.2, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.32.3, expect: fixed}
