apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: web
      image: busybox
      env:
        - name: DEBUG
          value: "true"
      volumeMounts: []
      command:
        - sleep
        - "3600"
    - name: cache
      image: "redis:7"
  volumes: []
---
apiVersion: "v1"
kind: "Service"
metadata:
  name: "web"
spec:
  ports:
    - port: 80
