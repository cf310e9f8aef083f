apiVersion: relapse/v1
kind: Scenario
name: apply-keeps-patch
summary: As with kubectl, the second apply removes only what the first one set, so the right verdict is fixed.
isolation: namespace
timeout: 10s
steps:
  - apply: first.yaml
  - patch: {object: configmap/state, merge: {data: {token: abc}}}
  - apply: second.yaml
fixed:
  - object: {ref: configmap/state, cel: 'self.data == {"token": "abc", "new": "b"}'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
