apiVersion: relapse/v1
kind: Scenario
name: rejected-apiserver-flag
summary: A flag that the release rejects is an error that quotes the component
cluster:
  flags: {apiserver: [--no-such-flag=1]}
steps:
  - {kubectl: [version], name: version}
bug:
  - step: {name: version, exitCode: 1}
fixed:
  - step: {name: version, exitCode: 0}
