apiVersion: relapse/v1
kind: Scenario
name: sample
summary: A pod does not start after its kubelet has restarted
references: [https://example.com/issues/1]
steps:
  - apply: app.yaml
  - wait: {pod: {name: web, phase: Pending}}
  - {get: {object: pod/web, cel: self.metadata.uid}, saveAs: uid}
  - repeat:
      times: 2
      steps:
        - patch: {object: pod, selector: app=web, merge: {metadata: {labels: {round: "((round))"}}}}
  - {fault: {restart: kubelet}, name: restart}
  - delete: {object: configmap/settings, wait: false}
  - fault: {stop: scheduler, for: 5s}
bug:
  - {journal: {unit: kubelet, message: 'pod \S+ failed'}, since: restart}
  - event: {object: pod/web, reason: Failed, message: '((uid)).*not found'}
fixed:
  - {log: {pod: web, message: ^started$}, count: 2}
  - http: {pod: web, port: 80}
