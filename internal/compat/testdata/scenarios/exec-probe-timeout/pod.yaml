apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      # With no request, a probe on a loaded host gets too little processor time even to start.
      resources: {requests: {cpu: 100m}}
      livenessProbe:
        exec: {command: [sleep, "5"]}
        timeoutSeconds: 1
        periodSeconds: 2
        failureThreshold: 1
