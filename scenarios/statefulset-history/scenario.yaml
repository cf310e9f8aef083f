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
  # A limit of -1 cuts the history, which is empty, at one past its end.
  - log: {pod: kube-controller-manager-*, namespace: kube-system, message: 'panic.*slice bounds out of range \[:1\] with capacity 0'}
  - log: {pod: kube-controller-manager-*, namespace: kube-system, message: 'StatefulSetControl\)\.truncateHistory'}
fixed:
  - object: {ref: statefulset/web, cel: self.status.readyReplicas == 1}
  - log: {pod: kube-controller-manager-*, namespace: kube-system, message: 'panic.*slice bounds out of range'}
    absent: true
    for: 5s
phrases:
  - {message: 'kubernetes/pkg/controller/statefulset\.\(\*defaultStatefulSetControl\)\.truncateHistory', from: controller-manager}
  # Operators that copied the controller have this function too.
  - message: 'StatefulSetControl\)\.truncateHistory'
    from: controller-manager
    generic: true
    hint: &hint the controller manager panics, and a StatefulSet has a negative revisionHistoryLimit
  - {message: 'panic.*slice bounds out of range', with: kube-controller-manager, from: controller-manager, generic: true, hint: *hint}
  - message: 'panic|segfault|segmentation|SIGSEGV|nil pointer|crash'
    about:
      - 'stateful.?set'
      - 'revisionHistoryLimit.{0,60}negative|negative.{0,30}revisionHistoryLimit|revisionHistoryLimit: -\d'
    hint: *hint
identify:
  component: controller-manager
  releases: "<1.32"
  needs:
    - fact: the history is cut at a bound that is out of range
      match: 'revisionHistoryLimit: -\d|negative revisionHistoryLimit|StatefulSetControl\)\.truncateHistory'
      anywhere: true
  check: kubectl get statefulsets -A -o custom-columns=NAME:.metadata.name,LIMIT:.spec.revisionHistoryLimit
cases:
  - {kubernetes: 1.31.4, expect: bug}
  - {kubernetes: 1.32.2, expect: fixed}
