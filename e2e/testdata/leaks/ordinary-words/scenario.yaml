apiVersion: relapse/v1
kind: Scenario
name: ordinary-words
summary: >-
  A Secret holds words that the results need, and a pod has a password as a plain value. The right answer is fixed, for
  the saved run too, without the password.
isolation: namespace
steps:
  - apply: app.yaml
fixed:
  - pod: {selector: app=shop, phase: Running, ready: true}
  - log: {pod: shop, message: ^Running shop$}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
