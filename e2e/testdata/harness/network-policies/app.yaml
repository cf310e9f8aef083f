apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  nodeName: control-plane
  containers:
    - name: main
      image: busybox
      command: [sh, -c, 'echo ok >/var/www/index.html; httpd -p 9090; exec httpd -f -p 8080 -h /var/www']
      ports: [{name: http, containerPort: 8080}]
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Pod
metadata: {name: near, labels: {role: stranger}}
spec:
  nodeName: control-plane
  containers:
    - name: main
      image: busybox
      command: [httpd, -f, -p, "8080"]
---
apiVersion: v1
kind: Pod
metadata: {name: friend, labels: {role: friend}}
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
---
apiVersion: v1
kind: Pod
metadata: {name: stranger, labels: {role: stranger}}
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
