apiVersion: v1
kind: Pod
metadata:
  name: user
spec:
  nodeSelector: {kubernetes.io/hostname: worker}
  containers:
    - name: user
      image: busybox
      command: [sleep, "3600"]
      resources:
        limits: {example.com/device: 1}
