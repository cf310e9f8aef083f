apiVersion: relapse/v1
kind: Scenario
name: csi
summary: A disk keeps its data while it grows, moves to another node, and outlives its driver
cluster:
  addons: [csi]
  nodes: [{role: control-plane}, {role: worker}, {role: worker}]
steps:
  - apply: app.yaml
  - wait: {log: {pod: db-0, message: "^starts: 1$"}}
  - fault: {kill: daemonset/csi-controller, namespace: kube-system}
  - fault: {kill: daemonset/csi-node, namespace: kube-system}
  - patch: {object: pvc/data-db-0, merge: {spec: {resources: {requests: {storage: 2Gi}}}}}
  - fault: {csi: {call: NodeUnstageVolume, error: Unavailable, times: 2}}
  - {get: {object: pod/db-0, cel: self.spec.nodeName}, saveAs: first}
  - fault: {drain: node/((first))}
  - wait: {log: {pod: db-0, message: "^starts: 2$"}}
  - {exec: {in: pod/db-0, command: [df, -m, /data]}, name: size}
  - delete: {object: statefulset/db}
  - delete: {object: pvc/data-db-0}
timeout: 90s
fixed:
  - step: {name: size, output: '/dev/loop\d+ +(19|20)\d\d '}
  - {journal: {unit: csi-driver, message: "NodeUnstageVolume .*: Unavailable"}, count: 2}
  - journal: {unit: csi-driver, message: "DeleteVolume .*: OK"}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
