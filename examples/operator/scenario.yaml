apiVersion: relapse/v1
kind: Scenario
name: operator
summary: The operator issues a Ticket, with just one ConfigMap
vars: {tag: v1}
timeout: 20s
steps:
  - apply: operator.yaml
  - wait: {pod: {selector: app=operator, ready: true}}
  - apply: ticket.yaml
fixed:
  - object: {ref: ticket/first, cel: self.status.issued}
  - {object: {ref: configmap, selector: ticket=first}, count: 2, absent: true, for: 2s}
cases:
  - {expect: fixed}
