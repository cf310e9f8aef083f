apiVersion: relapse/v1
kind: Scenario
name: local-pv-hostname
summary: A pod with a local volume is never scheduled if the node's hostname label differs from its name
references: [https://github.com/kubernetes/kubernetes/pull/125398]
fidelity: exact
tags: [storage, scheduler, quick]
steps:
  - patch: {object: node/((node)), merge: {metadata: {labels: {kubernetes.io/hostname: other-name}}}}
  - apply: volume.yaml
  - wait: {object: {ref: pv/data, cel: 'self.status.phase == "Available"'}}
  - apply: claim.yaml
  - wait: {object: {ref: pvc/data, cel: 'self.status.phase == "Bound"'}}
  - apply: pod.yaml
bug:
  # The label is looked up as a node's name: that fails, or leaves no node and so no reason.
  - event: {object: pod/web, reason: FailedScheduling, message: 'nodeinfo not found for node name "other-name"|nodes are available: preemption:'}
  - event: {object: pod/web, reason: Scheduled}
    absent: true
    for: 15s
fixed:
  - event: {object: pod/web, reason: Scheduled}
phrases:
  - message: nodeinfo not found for node name
    with: PersistentVolumeClaim
  - message: nodeinfo not found for node name
    generic: true
    hint: the pod has a local volume, and the name in the message is a node's kubernetes.io/hostname label
  # No reason at all is given before the word on preemption.
  - message: '0/\d+ nodes are available: preemption:'
cases:
  - {kubernetes: 1.30.3, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.25.3, expect: fixed}
  - {kubernetes: 1.29.4, expect: bug}
