apiVersion: v1
kind: Pod
metadata:
  name: new
  labels: {app: udp}
spec:
  containers:
    - name: server
      image: relapse/agent
      args: [udp-server]
      readinessProbe:
        exec: {command: [test, "!", -e, /tmp/sick]}
        periodSeconds: 1
        failureThreshold: 1
