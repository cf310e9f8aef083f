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
  - anyOf:
      # Some kubelets turn it back to Succeeded a moment later, by when a controller has acted on Failed.
      - object: {ref: pod/job, cel: 'self.status.phase == "Failed" && self.status.reason == "NodeAffinity"'}
        ever: true
      # On a busy host they may do so before Failed is sent. The event still shows that the pod was rejected.
      - event: {object: pod/job, reason: NodeAffinity}
fixed:
  - event: {object: pod/job, reason: NodeAffinity}
    absent: true
    for: 10s
  - pod: {name: job, phase: Succeeded}
    for: 10s
  - pod: {name: job, phase: Failed}
    ever: true
    absent: true
    for: 10s
phrases:
  - message: Predicate NodeAffinity failed
    from: kubelet
    generic: true
    hint: &hint the pod had succeeded before its kubelet restarted
  # Any other check of admission does the same.
  - {message: UnexpectedAdmissionError, with: Succeeded|Completed, from: kubelet, generic: true, hint: *hint}
  - message: >-
      (completed|succeeded|finished|terminal).{0,60}(to|becomes?|turns?|marked|as).{0,8}(Failed|NodeAffinity|OutOf)|
      re-?admi.{0,40}(completed|terminal)
    about:
      - 'kubelet.{0,30}restart|restart.{0,30}kubelet|reboot'
    hint: *hint
identify:
  component: kubelet
  releases: ">=1.22, <1.32"
  needs:
    - fact: the pod had already succeeded
      match: >-
        (phase|Status): Succeeded|(completed|succeeded|finished) (job )?pods?|
        (pods?|jobs?).{0,30}(already|had|has|have) (completed|succeeded|finished)|from (Completed|Succeeded) to|
        restartPolicy: (Never|OnFailure).*reason: Completed
    - fact: a kubelet restarted
      match: kubelet.{0,30}restart|restart.{0,30}kubelet|reboot|Starting kubelet
      anywhere: true
  against:
    - fact: the pod is of a kind that runs for ever, and so never succeeds
      match: '(Controlled By|kind): (ReplicaSet|DaemonSet|StatefulSet)|pod-template-hash|restartPolicy: Always'
  check: kubectl get pod POD -n NAMESPACE -o jsonpath='{.status.containerStatuses[*].state}'
cases:
  - {kubernetes: 1.30.3, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.21.2, expect: fixed}
  - {kubernetes: 1.22.4, expect: bug}
