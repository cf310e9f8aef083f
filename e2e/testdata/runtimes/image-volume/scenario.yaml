apiVersion: relapse/v1
kind: Scenario
name: image-volume
summary: An image volume has the image's files
cluster: {featureGates: {ImageVolume: true}}
steps:
  - apply: pod.yaml
bug:
  - log: {pod: reader, message: No such file}
fixed:
  - log: {pod: reader, message: ^/data/relapse/agent$}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
