apiVersion: relapse/v1
kind: Scenario
name: user-namespace
summary: A pod that asks for a user namespace gets one, where containerd 1.6 would give it the host's users
steps:
  - apply: pod.yaml
bug:
  - log: {pod: reader, message: '^ *0 +0 +4294967295$'}
fixed:
  - log: {pod: reader, message: '^ *0 +[1-9]\d+ +65536$'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
