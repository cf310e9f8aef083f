apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
spec:
  containers:
    - {name: main, image: busybox, command: [httpd, -f, -p, "8080"]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  ipFamilies: [IPv6]
  selector: {app: web}
  ports: [{port: 8080, nodePort: 30080}]
