apiVersion: relapse/v1
kind: Scenario
name: statefulset-history
summary: A StatefulSet with a negative revisionHistoryLimit crashes the controller manager
references: [https://github.com/kubernetes/kubernetes/issues/129018]
fidelity: exact
tags: [controller-manager, crash, quick]
breaks: [controller-manager]
steps:
  - apply: statefulset.yaml
bug:
  - log: &panic {pod: kube-controller-manager-*, namespace: kube-system, message: 'panic.*slice bounds out of range'}
  - log: {pod: kube-controller-manager-*, namespace: kube-system, message: 'StatefulSetControl\)\.truncateHistory'}
fixed:
  - object: {ref: statefulset/web, cel: self.status.readyReplicas == 1}
  - log: *panic
    absent: true
    for: 5s
phrases:
  - message: 'StatefulSetControl\)\.truncateHistory'
  - message: 'kube-controller-manager.*panic.*slice bounds out of range'
cases:
  - {kubernetes: 1.31.4, expect: bug}
  - {kubernetes: 1.32.2, expect: fixed}
