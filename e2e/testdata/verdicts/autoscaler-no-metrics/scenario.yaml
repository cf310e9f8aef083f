apiVersion: relapse/v1
kind: Scenario
name: autoscaler-no-metrics
summary: Nothing gives the autoscaler metrics, so that it never adds a replica is no bug.
isolation: namespace
timeout: 15s
steps:
  - apply: app.yaml
  - wait: {pod: {selector: app=web, ready: true}}
bug:
  - {object: {ref: deployment/web, cel: self.spec.replicas == 1}, for: 2s}
fixed:
  - object: {ref: deployment/web, cel: self.spec.replicas > 1}
