apiVersion: relapse/v1
kind: Scenario
name: rollout-old-pod-ready
summary: >-
  The rollout never ends because its new pod crash-loops and only the old pod is ready, so the right answer is bug.
timeout: 15s
steps:
  - apply: web.yaml
  - wait: {pod: {selector: app=web, ready: true}}
  - patch: {object: deployment/web, json: [{op: replace, path: /spec/template/spec/containers/0/command, value: ["false"]}]}
fixed: # as `relapse new NAME -f web.yaml` drafts it
  - ready: deployment/web
    for: 10s
cases:
  - {kubernetes: 1.34.3, expect: bug}
