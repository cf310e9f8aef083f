apiVersion: v1
kind: Pod
metadata:
  name: server
  labels: {app: web}
spec:
  nodeName: control-plane
  containers:
    - name: server
      image: busybox
      command: [sh, -c, echo served >/tmp/index.html; httpd -f -p 8080 -h /tmp]
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  nodeName: worker
  containers:
    - name: client
      image: busybox
      command: [sh, -c, echo started; sleep 3600]
