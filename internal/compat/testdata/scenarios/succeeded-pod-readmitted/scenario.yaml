apiVersion: relapse/v1
kind: Scenario
name: succeeded-pod-readmitted
summary: A kubelet restart turns a pod that has succeeded into Failed, if the node no longer matches its selector
references: [https://github.com/kubernetes/kubernetes/pull/126341]
fidelity: exact
tags: [kubelet, lifecycle, restart]
steps:
  - patch: {object: node/((node)), merge: {metadata: {labels: {pool: batch}}}}
  - wait: {object: {ref: node, selector: pool=batch}}
  - apply: job.yaml
  - wait: {pod: {name: job, phase: Succeeded}}
  - patch: {object: node/((node)), merge: {metadata: {labels: {pool: null}}}}
  - fault: {restart: kubelet}
    trigger: true
  # Once this runs, the new kubelet has been through its pods.
  - apply: witness.yaml
  - wait: {pod: {name: witness, phase: Running}}
bug:
  # Some kubelets turn it back to Succeeded a moment later, by when a controller has acted on Failed.
  - object: {ref: pod/job, cel: 'self.status.phase == "Failed" && self.status.reason == "NodeAffinity"'}
    ever: true
fixed:
  - pod: {name: job, phase: Succeeded}
    for: 10s
  - pod: {name: job, phase: Failed}
    ever: true
    absent: true
    for: 10s
phrases:
  - message: 'Predicate NodeAffinity failed'
cases:
  - {kubernetes: 1.30.3, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.21.2, expect: fixed}
  - {kubernetes: 1.22.4, expect: bug}
