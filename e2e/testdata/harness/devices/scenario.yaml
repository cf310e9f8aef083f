apiVersion: relapse/v1
kind: Scenario
name: devices
summary: A pod gets its devices, a new kubelet finds the plugin, and a device can fall ill
cluster:
  addons: [device-plugin]
  kubelet: {nodeStatusUpdateFrequency: 2s}
steps:
  - apply: pod.yaml
  - wait: {pod: {name: user, ready: true}}
  - exec: {in: pod/user, command: [sh, -c, 'test -c /dev/${DEVICES%,*} && test -c /dev/${DEVICES#*,} && ls /dev/device*']}
    name: devices
  - {fault: {restart: kubelet}, name: restart}
  - wait: {log: {pod: daemonset/device-plugin, namespace: kube-system, message: ^registered}, since: restart}
  - fault: {write: {path: /var/lib/relapse-devices/device3, content: broken}}
fixed:
  - step: {name: devices, output: '^/dev/device\d\n/dev/device\d\n?$'}
  - object: {ref: node/control-plane, cel: 'self.status.allocatable["example.com/device"] == "3"'}
  - pod: {name: user, ready: true}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
