# An adapter for external metrics that is down: its Service has no pod.
apiVersion: v1
kind: Service
metadata: {name: adapter}
spec:
  selector: {app: adapter}
  ports: [{port: 443}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  service: {name: adapter, namespace: ((namespace))}
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
