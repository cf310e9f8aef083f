apiVersion: v1
kind: Service
metadata: {name: hook}
spec:
  selector: {app: hook}
  ports: [{name: patch, port: 443, targetPort: 8443}, {name: deny, port: 8444}, {name: slow, port: 8445}]
---
apiVersion: v1
kind: Pod
metadata: {name: hook, labels: {app: hook}}
spec:
  containers:
    - name: patch
      image: relapse/agent
      args: [webhook, --warn=repainted, '--patch=[{"op": "replace", "path": "/data/colour", "value": "green"}]']
    - {name: deny, image: relapse/agent, args: [webhook, --port=8444, --deny=not today]}
    - {name: slow, image: relapse/agent, args: [webhook, --port=8445, --delay=1m]}
