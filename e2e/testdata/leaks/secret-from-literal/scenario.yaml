# Search the results and both streams for MARKER-7f3a.
apiVersion: relapse/v1
kind: Scenario
name: secret-from-literal
summary: >-
  A kubectl step makes a Secret, so the right answer is fixed with its value in no result and no output.
isolation: namespace
steps:
  - {kubectl: [create, secret, generic, db, --from-literal=password=MARKER-7f3a], name: create}
fixed:
  - step: {name: create, exitCode: 0}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
