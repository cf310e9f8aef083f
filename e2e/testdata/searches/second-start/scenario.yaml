apiVersion: relapse/v1
kind: Scenario
name: second-start
summary: The program leaves a lock behind when it is killed, and then never starts again.
timeout: 10s
steps:
  - apply: app.yaml
  - {wait: {pod: {selector: app=web, ready: true}}, timeout: 60s}
fixed:
  - pod: {selector: app=web, ready: true}
    for: 2s
