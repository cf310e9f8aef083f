apiVersion: relapse/v1
kind: Scenario
name: local-pv-hostname
summary: A pod with a local volume is never scheduled if the node's hostname label differs from its name
references: [https://github.com/kubernetes/kubernetes/pull/125398]
fidelity: exact
tags: [storage, scheduler, quick]
cluster: {clock: skip}
steps:
  - patch: {object: node/((node)), merge: {metadata: {labels: {kubernetes.io/hostname: other-name, example.test/disk: other-name}}}}
  - apply: witness.yaml
  - apply: volume.yaml
  - wait: {object: {ref: pv/data, cel: 'self.status.phase == "Available"'}}
  - apply: claim.yaml
  - wait: {object: {ref: pvc/data, cel: 'self.status.phase == "Bound"'}}
  # The same volume with another label is scheduled, so the scheduler knows the node's labels and has room.
  - wait: {event: {object: pod/witness, reason: Scheduled}}
  - apply: pod.yaml
bug:
  # The label is looked up as a node's name: that fails, or leaves no node and so no reason.
  - event: {object: pod/web, reason: FailedScheduling, message: 'nodeinfo not found for node name "other-name"|0/1 nodes are available: preemption:'}
  - object: {ref: node, cel: 'self.metadata.labels["kubernetes.io/hostname"] == "other-name"'}
  - event: {object: pod/web, reason: Scheduled}
    absent: true
    for: 15s
fixed:
  - event: {object: pod/web, reason: Scheduled}
phrases:
  - message: nodeinfo not found for node name
    from: scheduler
    generic: true
    hint: &hint the pod has a local volume, whose affinity has a kubernetes.io/hostname that is not its node's name
  # No reason at all is given before the word on preemption. A volume whose node is gone gives that too.
  - {message: '0/\d+ nodes are available:\.? preemption:', from: scheduler, generic: true, hint: *hint}
  - message: >-
      hostname.{0,80}(differ|(not|never|sn't|don't|won't) (match|equal|the same)|mismatch|!=)|
      (differ|distinct|mismatch|(not|never|sn't|don't|won't) match).{0,60}hostname
    about:
      - 'local.?(path|pv|persistent|volume|storage)|volume.?binding'
      - 'schedul|pending'
    hint: *hint
identify:
  component: scheduler
  releases: ">=1.27, <1.32"
  needs:
    - {fact: the pod has a persistent volume, match: 'Persistent ?Volume|local.?(path|pv|volume|storage)|pvc'}
    - fact: a node's hostname label differs from its name
      match: >-
        hostname.{0,80}(differ|not match|n't match|mismatch|not the same|not equal|!=)|
        (differ|mismatch|not match|n't match).{0,80}hostname|hostname-override
  check: kubectl get nodes -L kubernetes.io/hostname
cases:
  - {kubernetes: 1.30.3, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.25.3, expect: fixed}
  - {kubernetes: 1.29.4, expect: bug}
