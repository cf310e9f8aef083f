apiVersion: relapse/v1
kind: Scenario
name: canary-shares-labels
summary: The selector of web matches the pod of a broken canary too. That is no pod of web, so the right verdict is fixed.
isolation: namespace
timeout: 20s
steps:
  - apply: app.yaml
  - wait: {log: {pod: deployment/canary, message: ERROR}}
fixed:
  - http: {pod: deployment/web, port: 8080, path: /hostname, status: 200}
  - {log: {pod: deployment/web, message: ERROR}, absent: true, for: 2s}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
