apiVersion: relapse/v1
kind: Scenario
name: busybox-pgrep
summary: >-
  The server is up and its readiness probe uses pgrep, which the usual busybox image has, so the right answer is
  fixed.
isolation: namespace
timeout: 15s
steps:
  - apply: pod.yaml
  - wait: {http: {pod: web, port: 8080, status: 200}}
fixed:
  - {pod: {name: web, ready: true}, for: 2s}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
