apiVersion: relapse/v1
kind: Scenario
name: registry
summary: A pod gets its image from the registry only with the right login
vars: {password: open-sesame-7}
sidecars:
  - {name: registry, registry: {images: [busybox], user: ci, password: ((password))}}
steps:
  - kubectl: [create, secret, docker-registry, right, --docker-server=registry.test, --docker-username=ci, --docker-password=((password))]
  - kubectl: [create, secret, docker-registry, wrong, --docker-server=registry.test, --docker-username=ci, --docker-password=guessed-9]
  - apply: pods.yaml
bug:
  - anyOf: [{pod: {name: wrong, phase: Running}}, {pod: {name: none, phase: Running}}]
fixed:
  - pod: {name: right, ready: true}
  - event: {object: pod/wrong, reason: Failed, message: 'Failed to pull image .*401 Unauthorized'}
  - event: {object: pod/none, reason: Failed, message: 'Failed to pull image .*401 Unauthorized'}
  - log: {sidecar: registry, message: 'GET /v2/busybox/manifests/\S+ HTTP/1.1" 200'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
