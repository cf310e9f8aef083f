apiVersion: relapse/v1
kind: Scenario
name: shutdown
summary: A pod has time to end by itself when its node is shut down, and the node comes back
cluster:
  nodes: [{role: control-plane}, {role: worker}]
  runtime: containerd@1.7.24
steps:
  - apply: pod.yaml
  - wait: {log: {pod: web, message: serving}}
  - fault: {shutdown: node/worker, for: 3s}
fixed:
  - object: {ref: pod/web, cel: 'self.status.containerStatuses[0].state.terminated.message == "said goodbye"'}
  - object: {ref: node/worker, cel: 'self.status.nodeInfo.containerRuntimeVersion.startsWith("containerd://1.7.24")'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
