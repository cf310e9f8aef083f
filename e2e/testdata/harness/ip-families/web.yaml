apiVersion: v1
kind: Pod
metadata: {name: server, labels: {app: server}}
spec:
  nodeName: control-plane
  containers:
    - name: main
      image: busybox
      command: [sh, -c, "echo served >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"]
      resources: {requests: {cpu: 100m}}
---
apiVersion: v1
kind: Pod
metadata: {name: client, labels: {app: client}}
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
      resources: {requests: {cpu: 100m}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {ipFamilies: [IPv6], selector: {app: server}, ports: [{port: 80, targetPort: 8080}]}
