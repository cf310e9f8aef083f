apiVersion: relapse/v1
kind: Scenario
name: idle-hour
summary: After an idle hour, the cluster still runs a pod
cluster: {clock: skip}
vars: {length: 1h}
steps:
  - sleep: ((length))
  - kubectl: [run, late, --image=busybox, --restart=Never, --, echo, hello]
fixed:
  - pod: {name: late, phase: Succeeded}
