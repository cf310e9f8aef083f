apiVersion: relapse/v1
kind: Scenario
name: rejected-proxy-flag
summary: A flag that the release rejects is an error that quotes the component
cluster:
  flags: {kube-proxy: [--proxy-mode=bogus]}
steps:
  - {kubectl: [version], name: version}
bug:
  - step: {name: version, exitCode: 1}
fixed:
  - step: {name: version, exitCode: 0}
