apiVersion: relapse/v1
kind: Scenario
name: subpath-restart
summary: A container with a ConfigMap subPath mount cannot restart once the ConfigMap has changed
references: [https://github.com/kubernetes/kubernetes/issues/68211]
fidelity: exact
tags: [storage, subpath, kubelet, quick]
isolation: namespace
timeout: 90s
steps:
  - apply: pod.yaml
  - wait: {log: {pod: web, message: started with one}}
  - patch: {object: configmap/config, merge: {data: {setting: two}}}
    trigger: true
  # Makes the kubelet refresh the volume now, and not at its next periodic sync.
  - sleep: 1s
  - patch: {object: pod/web, merge: {metadata: {annotations: {refresh: "1"}}}}
bug:
  - event: {object: pod/web, reason: Failed, message: 'volume-subpaths/.*no such file or directory'}
fixed:
  - log: {pod: web, message: started with two}
phrases:
  - message: 'mounting .*volume-subpaths/.*no such file or directory'
cases:
  - {kubernetes: 1.18.8, expect: bug}
  - {kubernetes: 1.20.1, expect: fixed}
