apiVersion: relapse/v1
kind: Scenario
name: never-ready
summary: The pod fails. Without the pod, the line would not hold either, so a shrink must keep it.
isolation: namespace
timeout: 8s
steps:
  - apply: app.yaml
fixed:
  - pod: {name: web, phase: Succeeded}
