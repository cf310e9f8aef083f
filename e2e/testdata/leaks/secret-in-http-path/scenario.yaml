# Search the results and both streams for MARKER-7f3a.
apiVersion: relapse/v1
kind: Scenario
name: secret-in-http-path
summary: >-
  An http line has a Secret's value in its path, so the right answer is fixed with that value in no result and no
  output.
isolation: namespace
steps:
  - apply: app.yaml
fixed:
  - http: {pod: web, port: 8080, path: "/index.html?token=MARKER-7f3a", status: 200}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
