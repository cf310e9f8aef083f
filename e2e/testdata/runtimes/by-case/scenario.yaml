apiVersion: relapse/v1
kind: Scenario
name: by-case
summary: Each case runs on the runtime that it names
steps:
  - {get: {object: node/control-plane, cel: self.status.nodeInfo.containerRuntimeVersion}, name: runtime}
bug:
  - step: {name: runtime, output: '^containerd://1\.'}
fixed:
  - step: {name: runtime, output: '^containerd://2\.'}
cases:
  - {kubernetes: 1.34.3, runtime: containerd@1, expect: bug}
  - {kubernetes: 1.34.3, runtime: containerd@2, expect: fixed}
