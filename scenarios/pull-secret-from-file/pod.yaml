apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  imagePullSecrets: [{name: login}]
  containers: [{name: web, image: registry.test/busybox, command: [sleep, "3600"]}]
