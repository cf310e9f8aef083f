apiVersion: relapse/v1
kind: Scenario
name: shop
summary: One pod of an application has the bug of env-multibyte
isolation: namespace
steps:
  - apply: shop.yaml
bug:
  - event: {object: pod/web, reason: Failed, message: invalid UTF-8}
  - pod: {name: web, phase: Pending}
fixed:
  - pod: {name: web, phase: Running}
cases:
  - {kubernetes: 1.34.3, expect: bug}
  - {kubernetes: 1.33.4, expect: fixed}
