apiVersion: relapse/v1
kind: Scenario
name: hpa-down-without-metric
summary: An autoscaler scales down although one of its metrics cannot be read
references: [https://github.com/kubernetes/kubernetes/issues/99394, https://github.com/kubernetes/kubernetes/pull/99514]
fidelity: exact
tags: [controller-manager, autoscaling]
requires: {kubernetes: ">=1.20"}
cluster:
  addons: [metrics-server]
  flags:
    controller-manager: [--horizontal-pod-autoscaler-sync-period=3s, --horizontal-pod-autoscaler-downscale-stabilization=1s]
steps:
  - apply: web.yaml
  # Both pods must have figures first. With no metric at all, no release scales.
  - repeat:
      times: 45
      until: {step: {name: measured, output: '"containers".*"containers"'}}
      steps:
        - sleep: 2s
        - kubectl: [get, --raw, /apis/metrics.k8s.io/v1beta1/namespaces/((namespace))/pods]
          name: measured
          allowFailure: true
    timeout: 4m
  - apply: adapter.yaml
  - apply: autoscaler.yaml
given:
  - event: {object: horizontalpodautoscaler/web, reason: FailedGetExternalMetric}
bug:
  - event: {object: horizontalpodautoscaler/web, reason: SuccessfulRescale, message: 'New size: 1'}
  - object: {ref: deployment/web, cel: self.spec.replicas == 1}
fixed:
  - event: {object: horizontalpodautoscaler/web, reason: FailedComputeMetricsReplicas, message: 1 invalid out of 2}
  - {object: {ref: deployment/web, cel: self.spec.replicas == 2}, for: 12s}
phrases:
  - message: 'New size: \d+; reason: All metrics below target'
    with: 'FailedGet(External|Pods|Object|Resource)Metric'
    from: controller-manager
    generic: true
    hint: &hint the autoscaler has several metrics, and one could not be read when it scaled down
  - message: 'scal\w{1,3} down.{0,40}(despite|even|although|while)'
    about:
      - 'hpa|autoscaler'
      - 'metric.{0,40}(unavailable|invalid|missing|unknown|not available)|(unavailable|invalid|missing|broken).{0,20}metric'
    hint: *hint
identify:
  component: controller-manager
  releases: ">=1.16, <1.21"
  check: kubectl describe hpa -n NAMESPACE
cases:
  - {kubernetes: 1.20.3, expect: bug}
  - {kubernetes: 1.34.3, expect: fixed}
