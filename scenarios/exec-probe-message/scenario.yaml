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
  - message: '(Liveness|Readiness|Startup) probe failed:($|,|metadata:|Normal|Warning|event |\d+[smh])'
    from: kubelet
    generic: true
    hint: the probe is an exec that outlasts its timeoutSeconds, and not one that fails without printing anything
  - message: >-
      (no|empty|blank|without( an?)?) (error )?(reason|message|output|detail)|
      (reason|message).{0,30}((not|never|sn't|don't|won't) (print|show)|empty|blank)
    about:
      - '(liveness|readiness|startup|exec) ?probe'
      - 'time.?out|tim(ed|es|ing) out'
      - 'event|describe'
    hint: the probe is an exec that outlasts its timeoutSeconds, and not one that fails without printing anything
identify:
  component: kubelet
  releases: ">=1.20, <1.23"
  needs:
    - {fact: the probe is an exec, match: 'exec:\W?command|exec \[|exec (liveness |readiness |startup )?probe'}
    - fact: it ran out of time
      match: timing out|times out|timed out|(longer|slower) than.{0,40}timeout|ExecProbeTimeout|timeout \d+s exceeded
  check: time kubectl exec POD -n NAMESPACE -- COMMAND-OF-THE-PROBE
cases:
  - {kubernetes: 1.22.4, expect: bug}
  - {kubernetes: 1.23.5, expect: fixed}
