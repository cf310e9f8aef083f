apiVersion: relapse/v1
kind: Scenario
name: env-multibyte
summary: A "$" before a multi-byte character in an env value stops the container from being created
references: [https://github.com/kubernetes/kubernetes/issues/136323]
fidelity: exact
tags: [kubelet, env, quick]
isolation: namespace
timeout: 60s
steps:
  - apply: pod.yaml
bug:
  - event: {object: pod/web, reason: Failed, message: invalid UTF-8}
  - pod: {name: web, phase: Pending}
fixed:
  - pod: {name: web, phase: Running}
phrases:
  - message: string field contains invalid UTF-8
    with: '\$[\x{80}-\x{10FFFF}]'
  - message: 'grpc: error while marshaling: string field contains invalid UTF-8'
    generic: true
    hint: an env value in the pod's spec has a "$" before a non-ASCII character
cases:
  - {kubernetes: 1.33.4, expect: fixed}
  - {kubernetes: 1.34.0, expect: bug}
  - {kubernetes: 1.34.3, expect: bug}
