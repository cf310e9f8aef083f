apiVersion: relapse/v1
kind: Scenario
name: made-by-a-chart
summary: Only on a cluster does the chart render its Secret and its pod, and a step prints Helm's own Secret too
vars: {image: busybox}
steps:
  - helm: {chart: chart, values: {image: ((image))}}
  - {kubectl: [get, secrets, -o, yaml], name: secrets}
fixed:
  - step: {name: secrets, exitCode: 0}
  - object: {ref: secret/sh.helm.release.v1.app.v1}
  - object: {ref: pod/web, cel: 'self.status.containerStatuses[0].imageID != ""'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
