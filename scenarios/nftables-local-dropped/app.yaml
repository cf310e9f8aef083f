apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  externalTrafficPolicy: Local
  # An address that the sealed cluster has a route to. It stands for that of a load balancer.
  externalIPs: [((node.worker.ip))]
  selector: {app: web}
  ports: [{port: 8080}]
---
apiVersion: v1
kind: Pod
metadata:
  name: server
  labels: {app: web}
spec:
  nodeName: worker
  containers:
    - name: server
      image: busybox
      command: [sh, -c, echo hello from the server >/tmp/index.html && exec httpd -f -p 8080 -h /tmp]
---
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  nodeName: control-plane
  hostNetwork: true
  containers: [{name: client, image: busybox, command: [sleep, "3600"]}]
