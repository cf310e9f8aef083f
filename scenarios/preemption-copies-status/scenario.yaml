apiVersion: relapse/v1
kind: Scenario
name: preemption-copies-status
summary: Preemption writes the preemptor's status, QoS class included, onto its victim
references: [https://github.com/kubernetes/kubernetes/issues/126643]
fidelity: exact
tags: [scheduler, preemption]
steps:
  - apply: victim.yaml
  - wait: {pod: {name: victim, phase: Running}}
  # The report filled the node's pod slots. Anti-affinity also displaces a pod with no requests, and takes two pods.
  - apply: preemptor.yaml
    trigger: true
given:
  - event: {object: pod/victim, reason: Preempted}
bug:
  - object: &copied {ref: pod/victim, cel: 'self.status.qosClass == "Burstable"'}
    ever: true
fixed:
  - pod: {name: preemptor, phase: Running}
  - object: *copied
    ever: true
    absent: true
    for: 3s
phrases:
  - message: >-
      (wrong|incorrect|preemptor|overwrit|cop(y|ie)).{0,40}(status|qos)|
      (status|qos).{0,60}(preemptor|overwrit|immutable|changed)
    about:
      - 'preempt'
      - 'victim|preempted pod'
    hint: the victim's status has the QoS class or the conditions of the pod that preempted it
cases:
  - {kubernetes: 1.29.4, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
