apiVersion: relapse/v1
kind: Scenario
name: pdb-bad-selector
summary: A PodDisruptionBudget with an invalid selector value crashes the controller manager
references: [https://github.com/kubernetes/kubernetes/issues/98702]
fidelity: exact
tags: [controller-manager, crash, quick]
breaks: [controller-manager]
steps:
  # Each release serves at least one of the two versions.
  - {apply: pdb-v1beta1.yaml, allowFailure: true, trigger: true}
  - {apply: pdb-v1.yaml, allowFailure: true, name: apply}
bug:
  - log: {pod: kube-controller-manager-*, namespace: kube-system, message: 'DisruptionController\)\.getPodsForPdb'}
  - log: {pod: kube-controller-manager-*, namespace: kube-system, message: 'panic.*nil pointer dereference'}
fixed:
  - anyOf:
      - event: {object: poddisruptionbudget/web, type: Warning, message: 'Failed to get pods.*(invalid label|Invalid) value'}
      - step: {name: apply, exitCode: 1, output: 'spec\.selector.*Invalid value'}
phrases:
  - {message: 'DisruptionController\)\.getPodsForPdb', from: controller-manager}
  - message: 'panic|segfault|segmentation|SIGSEGV|nil pointer|crash'
    about:
      - 'disruption.?(budget|controller)|PDB'
      - '(invalid|bad|malformed).{0,20}(selector|label)'
      - 'controller.?manager|disruption.{0,8}controller'
    hint: a PodDisruptionBudget's selector has a value that no label may have
identify:
  component: controller-manager
  releases: "<1.21"
  needs:
    - {fact: it panicked, match: nil pointer dereference|panic}
  check: kubectl get poddisruptionbudgets -A -o custom-columns=NAME:.metadata.name,SELECTOR:.spec.selector
cases:
  - {kubernetes: 1.20.1, expect: bug}
  - {kubernetes: 1.20.3, expect: fixed}
