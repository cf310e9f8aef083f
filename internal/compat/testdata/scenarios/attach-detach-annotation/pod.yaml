apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sh, -c, echo written to the disk >/data/file && cat /data/file && sleep 3600]
      volumeMounts:
        - {name: disk, mountPath: /data}
  volumes:
    - name: disk
      persistentVolumeClaim: {claimName: disk}
