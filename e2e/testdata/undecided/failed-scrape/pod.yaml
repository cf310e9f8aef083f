apiVersion: v1
kind: Pod
metadata: {name: idle}
spec:
  containers: [{name: idle, image: busybox, command: [sleep, "3600"]}]
