apiVersion: relapse/v1
kind: Scenario
name: three-upgraded
summary: Each of three control-plane nodes gets the new release, one at a time
cluster:
  nodes: [{role: control-plane}, {role: control-plane}, {role: control-plane}]
  upgradeFrom: 1.33.4
steps:
  - kubectl: [create, configmap, before]
  - upgrade: all
  - kubectl: [create, deployment, web, --image=busybox, --, sleep, "3600"]
fixed:
  - {object: {ref: node, cel: 'self.status.nodeInfo.kubeletVersion == "v1.34.3"'}, count: 3}
  - object: {ref: pod, namespace: kube-system, selector: tier=control-plane, cel: 'self.spec.containers[0].image.endsWith(":v1.34.3")'}
    count: 9
  - object: {ref: configmap/before}
  - ready: deployment/web
cases:
  - {kubernetes: 1.34.3, expect: fixed}
