apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.relapse.test
spec:
  group: relapse.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {size: {type: integer}}}
---
apiVersion: relapse.test/v1
kind: Widget
metadata:
  name: w
  labels: {first: "yes"}
size: 1
