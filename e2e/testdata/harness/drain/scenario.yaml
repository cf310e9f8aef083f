apiVersion: relapse/v1
kind: Scenario
name: drain
summary: A drain evicts a pod, whose successor waits until the node is uncordoned
steps:
  - apply: web.yaml
  - wait: {pod: {selector: app=web, ready: true}}
  - {get: {object: pod, selector: app=web, cel: self.metadata.name}, saveAs: first}
  - {fault: {drain: node, for: 4s}, trigger: true}
  - wait: {event: {reason: FailedScheduling, message: unschedulable}}
fixed:
  - {pod: {name: ((first))}, absent: true, for: 1s}
  - pod: {selector: app=web, ready: true}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
