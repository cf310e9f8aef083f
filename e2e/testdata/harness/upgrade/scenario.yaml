apiVersion: relapse/v1
kind: Scenario
name: upgrade
summary: An upgrade replaces each component in turn, holds the skew between steps, and leaves a pod running
cluster:
  upgradeFrom: previous
  nodes: [{role: control-plane}, {role: worker}]
steps:
  - apply: web.yaml
  - wait: {http: {service: web, status: 200}}
  - {get: {object: pod/web, cel: "self.status.containerStatuses[0].containerID"}, saveAs: container}
  - wait: {metric: {of: apiserver, name: kubernetes_build_info, labels: {minor: "33"}}}
  - upgrade: control-plane
  - wait: {metric: {of: apiserver, name: kubernetes_build_info, labels: {minor: "34"}}}
  - wait: {metric: {of: controller-manager, name: kubernetes_build_info, labels: {minor: "34"}}}
  - wait: {metric: {of: scheduler, name: kubernetes_build_info, labels: {minor: "34"}}}
  - wait: {metric: {of: kube-proxy, name: kubernetes_build_info, labels: {minor: "34"}}}
  - wait: {object: {ref: node, cel: self.status.nodeInfo.kubeletVersion == "v1.33.4"}, count: 2}
  - upgrade: node/control-plane
  - wait: {object: {ref: node/worker, cel: self.status.nodeInfo.kubeletVersion == "v1.33.4"}}
  - {upgrade: node/worker, trigger: true}
  - {kubectl: [version], name: versions}
bug:
  - object: {ref: pod/web, cel: 'self.status.containerStatuses[0].containerID != "((container))"'}
fixed:
  - {object: {ref: node, cel: self.status.nodeInfo.kubeletVersion == "v((kubernetes))"}, count: 2}
  - step: {name: versions, output: "Client Version: v((kubernetes)).*Server Version: v((kubernetes))"}
  - {object: {ref: pod/web, cel: 'self.status.containerStatuses[0].containerID == "((container))"'}, for: 3s}
  - http: {service: web, status: 200}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
