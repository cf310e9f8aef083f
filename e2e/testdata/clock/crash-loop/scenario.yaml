apiVersion: relapse/v1
kind: Scenario
name: crash-loop
summary: In 20 minutes, a crash loop restarts 8 times, a CronJob runs 20 times, and no probe fails
cluster: {clock: skip}
steps:
  - apply: pods.yaml
  - sleep: 20m
  - {name: restarts, get: {object: pod/crash, cel: 'self.status.containerStatuses[0].restartCount'}}
  - {name: runs, kubectl: [get, jobs, --output, 'go-template={{len .items}}']}
fixed:
  - step: {name: restarts, output: '^[789]$'}
  - step: {name: runs, output: '^(19|20|21)$'}
  - {event: {object: pod/web, reason: Unhealthy, message: Liveness}, absent: true, for: 1s}
