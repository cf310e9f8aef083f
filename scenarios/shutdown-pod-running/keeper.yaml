# It ignores TERM, and so keeps the node up until the kubelet has reported on the other pods.
apiVersion: v1
kind: Pod
metadata:
  name: keeper
spec:
  nodeName: worker
  priorityClassName: system-node-critical
  containers:
    - {name: main, image: busybox, command: [sleep, "3600"]}
