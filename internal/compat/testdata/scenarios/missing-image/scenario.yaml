apiVersion: relapse/v1
kind: Scenario
name: missing-image
summary: The name never leaves the sealed node
steps:
  - apply: pod.yaml
bug:
  - {pod: {name: web, phase: Pending}, for: 30s}
fixed:
  - pod: {name: web, phase: Running}
