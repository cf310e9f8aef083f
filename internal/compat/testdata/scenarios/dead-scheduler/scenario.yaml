apiVersion: relapse/v1
kind: Scenario
name: dead-scheduler
summary: A pod that stays Pending because the scheduler died by itself is no bug
steps:
  - exec: {in: node, command: [systemd-run, sh, -c, 'sleep 4; pkill -STOP kube-scheduler']}
  - sleep: 5s
  - apply: pod.yaml
bug:
  - {pod: {name: web, phase: Pending}, for: 5s}
fixed:
  - pod: {name: web, phase: Running}
