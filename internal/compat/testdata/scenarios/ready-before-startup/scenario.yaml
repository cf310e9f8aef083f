apiVersion: relapse/v1
kind: Scenario
name: ready-before-startup
summary: A pod with no readiness probe is Ready although its startup probe fails
references: [https://github.com/kubernetes/kubernetes/pull/92196]
fidelity: exact
tags: [probes, kubelet, quick]
requires: {kubernetes: ">=1.18"}
isolation: namespace
steps:
  - apply: pod.yaml
  - wait: {event: {object: pod/web, reason: Unhealthy, message: Startup probe failed}}
bug:
  - pod: {name: web, ready: true}
    for: 5s
fixed:
  - pod: {name: web, phase: Running, ready: false}
    for: 10s
phrases: [] # it has no telling message
cases:
  - {kubernetes: 1.18.4, expect: bug}
  - {kubernetes: 1.18.8, expect: fixed}
