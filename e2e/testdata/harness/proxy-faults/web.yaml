apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
    - name: web
      image: busybox
      command: [sh, -c, "echo hello >/tmp/index.html; exec httpd -f -p 80 -h /tmp"]
      resources: {requests: {cpu: 100m}}
