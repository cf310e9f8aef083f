apiVersion: relapse/v1
kind: Scenario
name: kubectl-explain-output
summary: kubectl explain does not know -o
references: [https://github.com/kubernetes/kubernetes/pull/131962]
fidelity: exact
tags: [kubectl, quick]
requires: {kubernetes: ">=1.27"}
isolation: namespace
steps:
  - {kubectl: [explain, pod.kind, -o, plaintext], name: explain, allowFailure: true}
bug:
  - step: {name: explain, exitCode: 1, output: "unknown shorthand flag: 'o'"}
fixed:
  - step: {name: explain, exitCode: 0, output: "FIELD: kind"}
phrases: []
cases:
  - {kubernetes: 1.33.4, expect: bug}
  - {kubernetes: 1.34.0, expect: fixed}
