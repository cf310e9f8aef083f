apiVersion: v1
kind: Pod
metadata:
  name: server
  labels: {app: web}
spec:
  containers:
    - name: server
      image: busybox
      command: [sh, -c, echo hello from the server >/tmp/index.html && exec httpd -f -p 8080 -h /tmp]
