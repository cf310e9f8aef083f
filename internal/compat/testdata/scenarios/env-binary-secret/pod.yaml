apiVersion: v1
kind: Secret
metadata:
  name: binary
data:
  key: //79/A==
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      env:
        - name: KEY
          valueFrom:
            secretKeyRef: {name: binary, key: key}
