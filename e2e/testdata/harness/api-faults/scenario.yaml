apiVersion: relapse/v1
kind: Scenario
name: api-faults
summary: The controller manager and the scheduler feel each API fault, and recover
steps:
  - fault: {api: {client: controller-manager, verb: create, resource: pods, error: 500, times: 2}}
  - apply: web.yaml
  - wait: {event: {reason: FailedCreate, message: relapse injected this error}, count: 2}
  - wait: {pod: {selector: app=web, ready: true}}
  - exec: {in: deployment/web, command: ["true"]}
  - kubectl: [exec, deployment/web, --, "true"]

  - fault: {api: {client: controller-manager, verb: create, resource: pods, loseReply: true, times: 1}}
  - patch: {object: deployment/web, merge: {spec: {replicas: 2}}}
  - wait: {event: {reason: FailedCreate, message: relapse lost the reply}}
  - wait: {object: {ref: deployment/web, cel: self.status.readyReplicas == 2 && self.status.replicas == 2}}

  - fault: {api: {client: scheduler, resource: pods, stale: true}, for: 6s}
  - patch: {object: deployment/web, merge: {spec: {replicas: 3}}}
  - {wait: {object: {ref: pod, cel: "!has(self.spec.nodeName)"}, for: 3s}, timeout: 6s}
  - wait: {pod: {selector: app=web, ready: true}, count: 3}

  - fault: {api: {client: scheduler, verb: create, resource: pods/binding, latency: 4s, times: 1}}
  - patch: {object: deployment/web, merge: {spec: {replicas: 4}}}
  - {wait: {object: {ref: pod, cel: "!has(self.spec.nodeName)"}, for: 3s}, timeout: 6s}
  - wait: {pod: {selector: app=web, ready: true}, count: 4}

  - {exec: {in: node, command: [pidof, kube-controller-manager]}, saveAs: before}
  - fault: {api: {client: controller-manager, verb: create, resource: pods, crash: true}}
  - {patch: {object: deployment/web, merge: {spec: {replicas: 5}}}, trigger: true}
  - wait: {object: {ref: deployment/web, cel: self.status.readyReplicas == 5}}
  - {exec: {in: node, command: [sh, -c, 'test "$(pidof kube-controller-manager)" != ((before))']}, name: crashed}
fixed:
  - step: {name: crashed, exitCode: 0}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
