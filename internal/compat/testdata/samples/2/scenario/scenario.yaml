apiVersion: relapse/v1
kind: Scenario
name: shop
summary: A scenario with only fixed, a chart, probes, a repeat, a command in the background and an API fault
vars: {orders: "7"}
timeout: 10s
steps:
  - fault: {api: {client: controller-manager, verb: create, resource: pods, error: 500, times: 1}}
  - helm: {chart: chart, release: shop, values: {orders: ((orders))}}
  - wait: {pod: {selector: app=shop, ready: true}}
  - {get: {object: deployment/shop, cel: self.metadata.uid}, saveAs: uid}
  - {exec: {in: deployment/shop, command: [sh, -c, 'while :; do echo tick; sleep 1; done']}, background: true, name: clock}
  - repeat:
      times: 2
      steps: [{kubectl: [annotate, deployment/shop, round=((round)), --overwrite]}]
fixed:
  - object: {ref: deployment/shop, cel: 'self.metadata.uid == "((uid))" && self.metadata.annotations.round == "2"'}
  - {http: {pod: deployment/shop, port: 8080, path: /metrics, status: 200}, for: 2s}
  - metric: {of: deployment/shop, port: 8080, name: orders_total, cel: value == 7}
  - {log: {pod: deployment/shop, message: panic}, absent: true, for: 2s}
  - step: {name: clock, output: tick}
cases:
  - {name: works, kubernetes: 1.34.3, expect: fixed}
  - {name: loses-orders, kubernetes: 1.34.3, vars: {orders: "6"}, expect: bug}
