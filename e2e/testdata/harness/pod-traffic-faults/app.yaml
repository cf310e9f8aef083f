apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeName: control-plane
      containers:
        - name: db
          image: busybox
          command: [sh, -c, 'echo ok >/tmp/index.html; head -c 250000 /dev/zero >/tmp/blob; exec httpd -f -p 80 -h /tmp']
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: worker, containers: [{name: web, image: busybox, command: [sleep, "3600"]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {nodeName: control-plane, containers: [{name: web, image: busybox, command: [sleep, "3600"]}]}}
