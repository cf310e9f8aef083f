apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: written-for}
data: {place: ((namespace))}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers: [{name: web, image: "example.com/web:1"}]
