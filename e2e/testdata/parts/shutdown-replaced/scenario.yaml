apiVersion: relapse/v1
kind: Scenario
name: shutdown-replaced
summary: A pod that a shutdown has left Succeeded is not asked for the lines of its successor
steps:
  - apply: app.yaml
  - wait: {ready: deployment/web}
  - {fault: {shutdown: node/control-plane, for: 2s}, name: down}
fixed:
  - {log: {pod: deployment/web, message: started}, since: down}
  - ready: deployment/web
cases:
  - {kubernetes: 1.34.3, expect: fixed}
