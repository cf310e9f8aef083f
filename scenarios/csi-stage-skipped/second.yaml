apiVersion: v1
kind: Pod
metadata:
  name: second
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
      volumeMounts: [{name: disk, mountPath: /data}]
  volumes:
    - name: disk
      persistentVolumeClaim: {claimName: disk}
