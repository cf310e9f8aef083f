apiVersion: relapse/v1
kind: Scenario
name: network-policy-from-node
summary: >-
  The policy keeps every client out, and only a node's request gets an answer, so the right answer is not bug.
isolation: namespace
timeout: 3s
steps:
  - apply: app.yaml
  - wait: {http: {pod: web, port: 8080, status: 200}}
bug:
  - {http: {pod: web, port: 8080, status: 200}, for: 1s}
fixed:
  - {http: {pod: web, port: 8080, error: timeout}, for: 1s}
