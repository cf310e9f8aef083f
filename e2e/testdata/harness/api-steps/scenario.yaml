apiVersion: relapse/v1
kind: Scenario
name: api-steps
summary: kubectl, patches, selectors, get, repeat and background steps do what they say
steps:
  - apply: other.yaml
  - apply: {file: web.yaml, serverSide: true, fieldManager: me}
  - {get: {object: deploy/web, cel: "self.metadata.managedFields[0].manager + ' ' + self.metadata.managedFields[0].operation"}, name: manager}
  - patch: {object: deploy/web, subresource: scale, merge: {spec: {replicas: 2}}}
  - {apply: {file: web.yaml, serverSide: true, fieldManager: other}, name: conflict, allowFailure: true}
  - patch: {object: deploy/web, json: [{op: add, path: /metadata/labels, value: {patched: json}}]}
  - patch: {object: deploy/web, strategic: {spec: {minReadySeconds: 1}}}
  - wait: {pod: {selector: app=web, ready: true}, count: 2}
  - {get: {object: deploy/web, cel: self.spec.selector}, name: selector}
  - {exec: {in: deployment/web, command: [hostname]}, name: in-workload}
  - {exec: {selector: app=web, command: [sh, -c, "while :; do echo tick; sleep 0.2; done"]}, name: ticks, background: true}
  - wait: {step: {name: ticks, output: ^tick$}, count: 3}
  - {kubectl: [create, configmap, files, --from-file=data/greeting.txt, -o, "jsonpath={.data}"], name: files}
  - kubectl: [apply, -f, where.yaml]
  - {kubectl: [get, configmap, missing], name: missing, allowFailure: true}
  - {kubectl: [get, endpoints], name: kubectl-warns}
  - {apply: old.yaml, name: apply-warns}
  - repeat:
      times: 5
      until: {object: {ref: configmap/round-3}}
      steps:
        - {apply: round.yaml, name: round}
  - {delete: {object: configmap, selector: made=round}, name: by-selector}
  - {delete: {object: configmap, selector: made=round}, name: none-left, allowFailure: true}
  - {delete: {object: deploy/web, propagation: Orphan}, trigger: true}
bug:
  - step: {name: conflict, exitCode: 0}
fixed:
  - step: {name: manager, output: ^me Apply$}
  - step: {name: conflict, exitCode: 1, output: conflict.*spec.replicas}
  - {object: {ref: deploy/web, cel: self.metadata.labels.patched == "json" && self.spec.minReadySeconds == 1}, ever: true}
  - step: {name: selector, output: '^\{"matchLabels":\{"app":"web"\}\}$'}
  - step: {name: in-workload, output: ^web-}
  - {log: {pod: deployment/web, message: started}, count: 2}
  - {log: {selector: app=other, message: started}, absent: true, for: 1s}
  - {event: {object: pod, selector: app=web, reason: Scheduled}, count: 2}
  - step: {name: files, output: '"greeting.txt":"hello'}
  - object: {ref: configmap/where, cel: self.data.namespace == self.metadata.namespace}
  - step: {name: missing, exitCode: 1, output: NotFound}
  - step: {name: kubectl-warns, warning: Endpoints is deprecated}
  - step: {name: apply-warns, exitCode: 0, warning: Endpoints is deprecated}
  - {step: {name: round, exitCode: 0}, count: 3}
  - {step: {name: round}, count: 4, absent: true, for: 1s}
  - {object: {ref: configmap/round-*}, absent: true, for: 1s}
  - step: {name: none-left, exitCode: 1, output: nothing matches}
  - {object: {ref: replicaset, selector: app=web, cel: "!has(self.metadata.ownerReferences)"}, for: 1s}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
