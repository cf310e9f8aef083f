apiVersion: v1
kind: Secret
metadata: {name: spare}
stringData: {password: ((password))}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  restartPolicy: Never
  containers: [{name: main, image: busybox, command: ["false"]}]
