apiVersion: relapse/v1
kind: Scenario
name: workloads
summary: A StatefulSet with claims, a Deployment and a Job come up, and the Deployment rolls
timeout: 2m
steps:
  - apply: db.yaml
  - apply: others.yaml
  - wait: {pod: {selector: app=web, ready: true}, count: 2}
  - patch: {object: deployment/web, merge: {spec: {template: {metadata: {labels: {version: two}}}}}}
fixed:
  - {object: {ref: statefulset/db, cel: self.status.readyReplicas == 2}, for: 3s}
  - {object: {ref: pvc, cel: self.status.phase == "Bound"}, count: 2}
  - object: {ref: deployment/web, cel: self.status.updatedReplicas == 2 && self.status.replicas == 2 && self.status.readyReplicas == 2}
  - object: {ref: job/report, cel: self.status.succeeded == 1}
cases:
  - {expect: fixed}
