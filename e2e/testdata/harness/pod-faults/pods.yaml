apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      resources: {limits: {memory: 100Mi, cpu: 300m}}
      volumeMounts: [{name: data, mountPath: /mnt}]
  volumes: [{name: data, hostPath: {path: /data/web, type: DirectoryOrCreate}}]
---
apiVersion: v1
kind: Pod
metadata: {name: small}
spec:
  containers: [{name: small, image: busybox, command: [sleep, "3600"], resources: {limits: {memory: 40Mi}}}]
