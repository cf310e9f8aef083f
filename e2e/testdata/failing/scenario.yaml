apiVersion: relapse/v1
kind: Scenario
name: failing
summary: One pod crashes, and one cannot be scheduled
timeout: 12s
steps: [{apply: pods.yaml}]
fixed:
  - {pod: {name: crashing, ready: true}, for: 5s}
  - pod: {name: too-large, ready: true}
