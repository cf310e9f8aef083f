apiVersion: relapse/v1
kind: Scenario
name: every-step
summary: Each sort of step and line that an exported script has
vars: {tag: given-by-the-test}
steps:
  - apply: objects.yaml
  - wait: {ready: deployment/web}
  - {get: {object: lamp/desk, cel: self.metadata.uid}, saveAs: uid}
  - apply: filled.yaml
  - patch: {object: pod, selector: app=web, merge: {metadata: {labels: {lamp: "((uid))"}}}}
  - {exec: {in: deployment/web, command: [sh, -c, 'echo "it''s $0"; exit 3', "$(text)"]}, name: inside, allowFailure: true}
  - {patch: {object: lamp/desk, merge: {spec: {watts: many}}}, name: refused, allowFailure: true}
  - repeat:
      until: {step: {name: count, output: ^round 2$}}
      steps: [{exec: {in: node, command: [echo, round ((round))]}, name: count}]
  - delete: {object: lamp, selector: room=study, propagation: Background}
  - {fault: {restart: kubelet}, name: restart}
fixed:
  - step: {name: inside, exitCode: 3, output: '^it''s \$\(text\)$'}
  - step: {name: refused, exitCode: 1, output: spec.watts.*must be of type integer}
  - object: {ref: configmap/filled, cel: self.data.uid == "((uid))" && self.data.node == "((node.control-plane.ip))"}
  - pod: {selector: lamp=((uid)), phase: Running}
  - {object: {ref: lamp/desk}, absent: true, for: 1s}
  - {journal: {unit: kubelet, message: Started kubelet}, since: restart}
  - {event: {object: node, reason: Starting}, since: restart}
  - {log: {pod: deployment/web, container: web, message: ^up$}, count: 1}
