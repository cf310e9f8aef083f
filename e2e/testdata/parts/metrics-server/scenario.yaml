apiVersion: relapse/v1
kind: Scenario
name: metrics-server
summary: An autoscaler adds a replica to a Deployment that is busy
cluster: {addons: [metrics-server]}
steps:
  - apply: app.yaml
  - {kubectl: [top, nodes], name: top}
timeout: 3m
fixed:
  - step: {name: top, output: 'control-plane +\d+m'}
  - object: {ref: deployment/busy, cel: self.status.readyReplicas == 2}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
