apiVersion: relapse/v1
kind: Scenario
name: recording
summary: The scheduler writes its event through events.k8s.io, and the kubelet and the controllers through the core group
steps:
  - {apply: objects.yaml, trigger: true}
  - apply: ticket.yaml
  - patch: {object: ticket/first, subresource: status, merge: {status: {issued: true, number: 9007199254740993}}}
fixed:
  - {object: {ref: deployment/web, cel: self.status.availableReplicas == 1}, for: 3s}
