apiVersion: relapse/v1
kind: Scenario
name: delay-between-peers
summary: A round trip between two members takes the latency longer, and not twice that, so the right verdict is fixed.
timeout: 5s
steps:
  - apply: app.yaml
  - wait: {ready: statefulset/db}
  - {get: {object: pod/db-1, cel: self.status.podIP}, saveAs: peer}
  - fault: {delay: {from: statefulset/db, to: statefulset/db, latency: 2s}}
  - {exec: {in: pod/db-0, command: [ping, -c, "1", -W, "8", ((peer))]}, name: ping}
fixed:
  - step: {name: ping, output: 'time=[23]\d{3}\.'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
