apiVersion: relapse/v1
kind: Scenario
name: crd-multiple-of-zero
summary: The API server panics on an integer whose CRD schema has a multipleOf of zero
references: [https://github.com/kubernetes/kube-openapi/pull/349, https://github.com/kubernetes/kubernetes/issues/121157]
fidelity: exact
tags: [apiserver, crd, quick]
steps:
  - apply: crd.yaml
  - apply: crate.yaml
  # The panic ends the request with no answer, which a patch step would take for a broken cluster.
  - {kubectl: [patch, crates.example.test/small, --type=merge, -p, '{"spec": {"size": 4}}'], name: write, allowFailure: true}
bug:
  - step: {name: write, exitCode: 1}
  - log: {pod: kube-apiserver-*, namespace: kube-system, message: integer divide by zero}
  - log: {pod: kube-apiserver-*, namespace: kube-system, message: 'validate\.MultipleOfInt'}
fixed:
  - step: {name: write, exitCode: 1, output: 'factor MultipleOf declared for \S* must be positive'}
phrases:
  - {message: 'validate\.MultipleOfInt', from: apiserver}
  - message: 'multipleOf'
    about:
      - 'panic|segfault|segmentation|SIGSEGV|nil pointer|crash|divi\w{2,4} by zero'
      - 'zero|multipleOf: 0'
    hint: an integer's schema has a multipleOf that is, or rounds down to, zero
identify:
  component: apiserver
  releases: "<1.27"
  needs:
    - {fact: it divided by zero, match: integer divide by zero}
  check: kubectl get customresourcedefinitions -o yaml | grep multipleOf
cases:
  - {kubernetes: 1.25.3, expect: bug}
  - {kubernetes: 1.29.4, expect: fixed}
