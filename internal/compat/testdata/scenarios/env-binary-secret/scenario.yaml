apiVersion: relapse/v1
kind: Scenario
name: env-binary-secret
summary: An env value from a Secret that is not UTF-8 stops the container from being created
references: [https://github.com/kubernetes/kubernetes/issues/139132]
fidelity: exact
tags: [kubelet, env, quick]
isolation: namespace
steps:
  - apply: pod.yaml
bug:
  - event: {object: pod/web, reason: Failed, message: invalid UTF-8}
  - pod: {name: web, phase: Pending}
fixed:
  - pod: {name: web, phase: Running}
phrases:
  - message: 'string field contains invalid UTF-8'
    generic: true
    hint: an env value comes from a Secret with binary data
  - message: string field contains invalid UTF-8
    with: set to the key .* in secret|secretKeyRef|secretRef
cases:
  - {kubernetes: 1.34.0, expect: bug}
  - {kubernetes: 1.33.4, expect: fixed}
