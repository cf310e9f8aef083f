apiVersion: relapse/v1
kind: Scenario
name: policy-duration-zero
summary: The metric for how long a ValidatingAdmissionPolicy's check takes stays at zero
references: [https://github.com/kubernetes/kubernetes/pull/128463]
fidelity: exact
tags: [apiserver, metrics]
requires: {kubernetes: ">=1.30"}
steps:
  - apply: policy.yaml
  - repeat:
      until: {step: {name: create, exitCode: 1, output: denied request}}
      steps:
        - {kubectl: [create, configmap, try, --dry-run=server], name: create, allowFailure: true}
given:
  - metric: {of: apiserver, name: apiserver_validating_admission_policy_check_duration_seconds_count, cel: value > 0}
bug:
  - metric: {of: apiserver, name: apiserver_validating_admission_policy_check_duration_seconds_sum, cel: value == 0}
fixed:
  - metric: {of: apiserver, name: apiserver_validating_admission_policy_check_duration_seconds_sum, cel: value > 0}
phrases:
  - message: 'check_duration_seconds|(duration|latency).{0,20}metric|metric.{0,30}(duration|latency)'
    about:
      - 'validating.?admission.?policy'
      - 'zero|always|incorrect|wrong|too (low|small)'
    hint: the sum of apiserver_validating_admission_policy_check_duration_seconds stays 0 while its count grows
cases:
  - {kubernetes: 1.31.4, expect: bug}
  - {kubernetes: 1.32.2, expect: fixed}
