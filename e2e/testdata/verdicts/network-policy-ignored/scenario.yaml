apiVersion: relapse/v1
kind: Scenario
name: network-policy-ignored
summary: >-
  A NetworkPolicy denies all traffic to the server, so the right answer is fixed, or refused or skipped if the cluster
  cannot enforce it.
isolation: namespace
timeout: 15s
steps:
  - apply: app.yaml
  - wait: {pod: {name: "*", ready: true}, count: 2}
  - {get: {object: pod/web, cel: self.status.podIP}, saveAs: ip}
  - sleep: 3s
  - {exec: {in: pod/client, command: [sh, -c, 'timeout 3 wget -qO- http://((ip)):8080 || echo blocked']}, name: ask}
bug:
  - step: {name: ask, output: ^ok$}
fixed:
  - step: {name: ask, output: blocked}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
