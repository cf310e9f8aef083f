apiVersion: relapse/v1
kind: Scenario
name: unlisted-image
images: [localhost/relapse-has-no-such-image:1]
steps:
  - {sleep: 1s, name: nap}
bug:
  - step: {name: nap, exitCode: 1}
fixed:
  - step: {name: nap, exitCode: 0}
