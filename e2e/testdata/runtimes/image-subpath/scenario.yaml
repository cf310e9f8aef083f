apiVersion: relapse/v1
kind: Scenario
name: image-subpath
summary: A subPath of an image volume takes containerd 2.2, so with downloads off the run is skipped
cluster: {featureGates: {ImageVolume: true}}
steps:
  - apply: pod.yaml
bug:
  - log: {pod: reader, message: No such file}
fixed:
  - log: {pod: reader, message: ^/data/agent$}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
