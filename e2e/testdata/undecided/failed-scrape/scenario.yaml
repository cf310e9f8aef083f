apiVersion: relapse/v1
kind: Scenario
name: failed-scrape
summary: A scrape that fails is a gap, so the metric's absence does not hold
timeout: 4s
steps:
  - apply: pod.yaml
  - wait: {pod: {name: idle, phase: Running}}
bug:
  - pod: {name: idle, phase: Running}
  - {metric: {of: pod/idle, port: 9090, name: jobs_total}, absent: true, for: 2s}
fixed:
  - metric: {of: pod/idle, port: 9090, name: jobs_total}
