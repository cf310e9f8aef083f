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
  - {message: podLifecycleSleepActionZeroValueInUse, from: apiserver}
  - message: '/pods/[^/]+/status.{0,30}: stream error: stream ID \d+; INTERNAL_ERROR'
    from: kubelet
    generic: true
    hint: the API server's log has a panic in podLifecycleSleepActionZeroValueInUse
  - message: 'pending|panic|segfault|segmentation|SIGSEGV|nil pointer|crash|INTERNAL_ERROR'
    about:
      - 'postStart\W{0,4}(hook |lifecycle )*sleep|sleep.{0,20}postStart'
    hint: the postStart hook is a sleep action, and the container has no preStop hook
identify:
  component: apiserver
  releases: ">=1.32, <1.33"
  needs:
    - {fact: a postStart hook sleeps, match: 'postStart\W{0,4}(hook )?sleep|podLifecycleSleepActionZeroValueInUse'}
  check: kubectl get pod POD -n NAMESPACE -o jsonpath='{.spec.containers[*].lifecycle}'
cases:
  - {kubernetes: 1.32.2, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.32.3, expect: fixed}
