apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
spec:
  terminationGracePeriodSeconds: 1
  initContainers:
    - name: proxy
      image: busybox
      restartPolicy: Always
      command: [httpd, -f, -p, "8443"]
      ports: [{name: proxy, containerPort: 8443}]
  containers:
    - name: web
      image: busybox
      command: [httpd, -f, -p, "8080"]
      ports: [{name: web, containerPort: 8080}]
