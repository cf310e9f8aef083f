apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      startupProbe:
        tcpSocket: {port: 80}
        periodSeconds: 2
        failureThreshold: 300
