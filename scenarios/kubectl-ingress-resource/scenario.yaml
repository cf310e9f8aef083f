apiVersion: relapse/v1
kind: Scenario
name: kubectl-ingress-resource
summary: kubectl describe panics on an Ingress whose resource backend names no API group
references: [https://github.com/kubernetes/kubernetes/pull/100505, https://github.com/kubernetes/kubectl/issues/1030]
fidelity: exact
tags: [kubectl, network, quick]
requires: {kubernetes: ">=1.19"}
isolation: namespace
steps:
  - apply: ingress.yaml
  - {kubectl: [describe, ingresses.v1.networking.k8s.io/assets], name: describe, allowFailure: true}
bug:
  - step: {name: describe, exitCode: 2, output: 'nil pointer dereference.*IngressDescriber\)\.describeBackendV1'}
fixed:
  - step: {name: describe, exitCode: 0, output: 'Kind: ConfigMap, Name: pictures'}
phrases:
  - message: 'IngressDescriber\)\.describeBackendV1'
    generic: true
    hint: a backend of the Ingress is a resource with no apiGroup
  - message: 'panic|segfault|segmentation|SIGSEGV|nil pointer|crash'
    about:
      - 'describ\w{1,3}.{0,12}ing(ress)?'
      - 'backend\W{0,4}resource|resource backend|api ?group'
    hint: a backend of the Ingress is a resource with no apiGroup
identify:
  component: kubectl
  releases: ">=1.19, <1.21"
  needs:
    - {fact: a backend is a resource, match: 'backend\W{0,4}resource|resource backend'}
  check: kubectl get ingresses -n NAMESPACE -o jsonpath='{..resource}'
cases:
  - {kubernetes: 1.20.3, expect: bug}
  - {kubernetes: 1.21.0, expect: fixed}
