apiVersion: v1
kind: Service
metadata:
  name: hook
spec:
  selector: {app: hook}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: v1
kind: Pod
metadata:
  name: hook
  labels: {app: hook}
spec:
  containers:
    - {name: hook, image: relapse/agent, args: [webhook, "--patch=[nonsense"]}
