apiVersion: v1
kind: Pod
metadata: {name: late}
spec:
  containers: [{name: late, image: busybox, command: [sleep, "3600"], volumeMounts: [{name: data, mountPath: /mnt}]}]
  volumes: [{name: data, hostPath: {path: /data/web}}]
