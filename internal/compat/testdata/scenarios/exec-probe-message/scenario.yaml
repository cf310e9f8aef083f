apiVersion: relapse/v1
kind: Scenario
name: exec-probe-message
summary: The event for an exec probe that timed out has nothing after "Liveness probe failed:"
references: [https://github.com/kubernetes/kubernetes/pull/106201]
fidelity: exact
tags: [probes, kubelet, events, quick]
requires: {kubernetes: ">=1.20"}
isolation: namespace
steps:
  - apply: pod.yaml
bug:
  - event: {object: pod/web, reason: Unhealthy, message: '^Liveness probe failed:\s*$'}
fixed:
  - event: {object: pod/web, reason: Unhealthy, message: 'Liveness probe failed: command.* timed out'}
phrases:
  - message: '(Liveness|Readiness|Startup) probe failed:($|Normal|Warning|event |\d+[smh])'
    generic: true
    hint: the probe is an exec that outlasts its timeoutSeconds, and not one that fails without printing anything
cases:
  - {kubernetes: 1.22.4, expect: bug}
  - {kubernetes: 1.23.5, expect: fixed}
