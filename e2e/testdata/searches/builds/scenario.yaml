apiVersion: relapse/v1
kind: Scenario
name: builds
summary: From build 3 on, the program crashes, so the run stops at the wait and gets no verdict.
isolation: namespace
vars: {build: "1"}
steps:
  - apply: app.yaml
  - {wait: {log: {pod: web, message: serving}}, timeout: 10s}
fixed:
  - pod: {name: web, ready: true}
