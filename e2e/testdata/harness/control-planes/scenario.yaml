apiVersion: relapse/v1
kind: Scenario
name: control-planes
summary: With one node and another API server gone, pods are made, names resolve, and the recording has no gap
cluster:
  nodes: [{role: control-plane}, {role: control-plane, labels: {zone: b}}, {role: control-plane}, {role: worker}]
  ipFamily: dual
steps:
  - apply: web.yaml
  - wait: {ready: deployment/web}
  # The recorder's connection ends up with the third, whichever had it.
  - fault: {stop: apiserver, node: control-plane2}
  - fault: {kill: node/control-plane}
  - {kubectl: [scale, deployment/web, --replicas=2], name: grow}
  - wait: {pod: {selector: app=web, ready: true}, count: 2}
  - exec: {in: deployment/web, command: [sh, -c, 'until timeout 2 wget -qO- http://web; do sleep 0.3; done']}
bug:
  - {pod: {selector: app=web, phase: Failed}, ever: true}
fixed:
  - ready: deployment/web
  # After a gap, this would be unknown.
  - {pod: {selector: app=web, phase: Failed}, ever: true, absent: true, for: 1s}
  - object: {ref: node/control-plane2, cel: 'self.metadata.labels.zone == "b"'}
  - metric: {of: apiserver, node: control-plane3, name: apiserver_request_total}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
