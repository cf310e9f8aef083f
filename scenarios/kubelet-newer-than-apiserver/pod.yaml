apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - {name: web, image: busybox, command: [sleep, "3600"]}
