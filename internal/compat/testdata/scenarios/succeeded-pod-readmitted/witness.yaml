apiVersion: v1
kind: Pod
metadata:
  name: witness
spec:
  nodeName: ((node))
  containers:
    - name: witness
      image: busybox
      command: [sleep, "3600"]
