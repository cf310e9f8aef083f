apiVersion: v1
kind: Pod
metadata: {name: late, labels: {app: late}}
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
      resources: {requests: {cpu: 100m}}
