apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Lamp, plural: lamps}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {watts: {type: integer}}}}}
---
apiVersion: example.test/v1
kind: Lamp
metadata: {name: desk, labels: {room: study}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: busybox, command: [sh, -c, "echo up; sleep 3600"]}
        - {name: own, image: "ticket-operator:((tag))", command: [/operator]}
