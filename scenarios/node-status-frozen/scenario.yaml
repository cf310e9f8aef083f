apiVersion: relapse/v1
kind: Scenario
name: node-status-frozen
summary: After a restart the kubelet stops its periodic reports of the Node's status
references: [https://github.com/kubernetes/kubernetes/pull/130348]
fidelity: exact
tags: [kubelet, node, restart, race]
attempts: 3
steps:
  - fault: {kubelet: {config: {nodeStatusUpdateFrequency: 2s, nodeStatusReportFrequency: 3s}}}
  # One real change after the start ends the freeze, so the status must have settled before this restart.
  - sleep: 6s
  - {fault: {restart: kubelet}, name: restart}
  - wait: {event: {object: node/((node)), reason: Starting, message: Starting kubelet}, since: restart}
  # What the restart itself changes is reported in any release.
  - sleep: 5s
  - {sleep: 1s, name: settled}
bug:
  - object: {ref: node/((node)), cel: 'self.status.conditions.exists(c, c.type == "Ready" && c.status == "True")'}
  - object: &heartbeat
      ref: node/((node))
      cel: self.status.conditions[0].lastHeartbeatTime != oldSelf.status.conditions[0].lastHeartbeatTime
    ever: true
    since: settled
    absent: true
    for: 20s
fixed:
  - object: *heartbeat
    ever: true
    since: settled
cases:
  - {kubernetes: 1.32.2, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
  - {kubernetes: 1.32.3, expect: fixed}
