apiVersion: v1
kind: Pod
metadata: {name: user}
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
      resources: {requests: {cpu: 100m}, limits: {example.com/device: 2}}
