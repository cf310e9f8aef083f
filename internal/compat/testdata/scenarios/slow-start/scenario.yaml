apiVersion: relapse/v1
kind: Scenario
name: slow-start
summary: A pod that is Ready after eight seconds, unless the cluster breaks under it
sidecars:
  - {name: nfs, nfs: {exports: [{path: /exports/data, files: {hello: hello}}]}}
steps:
  - apply: pod.yaml
    trigger: true
  - wait: {event: {object: pod/web, reason: Started}}
bug:
  - {pod: {name: web, ready: true}, absent: true, for: 20s}
  - event: {object: pod/web, reason: Started}
fixed:
  - pod: {name: web, ready: true}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
