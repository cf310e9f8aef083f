apiVersion: relapse/v1
kind: Scenario
name: dra
summary: A container gets the device that its claim selects, also after a restart of the kubelet
cluster: {addons: [dra]}
vars: {api: v1}
steps:
  - fault: {restart: kubelet}
  - {apply: claim.yaml, when: {api: v1}}
  - {apply: beta-claim.yaml, when: {api: v1beta1}}
  - apply: pod.yaml
timeout: 2m
fixed:
  - log: {pod: trainer, message: "^/dev/gpu-2 gpu-2$"}
  - log: {pod: daemonset/dra-driver, namespace: kube-system, message: unprepared claim gpu}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
  - {name: beta, kubernetes: 1.32.3, vars: {api: v1beta1}, expect: fixed}
