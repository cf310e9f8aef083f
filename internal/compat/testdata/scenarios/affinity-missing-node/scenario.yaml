apiVersion: relapse/v1
kind: Scenario
name: affinity-missing-node
summary: A pod whose affinity names a missing node, or else a real one, is never scheduled
references: [https://github.com/kubernetes/kubernetes/pull/124559]
fidelity: exact
tags: [scheduler, quick]
isolation: namespace
steps:
  - apply: pod.yaml
bug:
  - event: {object: pod/web, reason: FailedScheduling, message: nodeinfo not found for node name}
  - pod: {name: web, phase: Pending}
fixed:
  - event: {object: pod/web, reason: Scheduled}
phrases:
  - message: nodeinfo not found for node name
    generic: true
    hint: the pod's node affinity has a matchFields term that names a node that does not exist
cases:
  - {kubernetes: 1.29.4, expect: bug}
  - {kubernetes: 1.30.3, expect: fixed}
  - {kubernetes: 1.23.6, expect: fixed}
  - {kubernetes: 1.24.3, expect: bug}
