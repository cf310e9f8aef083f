# Search both streams for '^ *::error::'.
apiVersion: relapse/v1
kind: Scenario
name: log-workflow-command
summary: >-
  A pod logs a GitHub Actions command and a step prints that log, so the right answer is fixed with no line of output
  that starts with the command.
isolation: namespace
steps:
  - apply: pod.yaml
  - wait: {pod: {name: web, phase: Succeeded}}
  - {kubectl: [logs, web], name: logs}
fixed:
  - step: {name: logs, output: starting}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
