apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sh, -c, cat /mnt/hello.txt && sleep 3600]
      volumeMounts:
        - {name: nfs, mountPath: /mnt}
  volumes:
    - name: nfs
      persistentVolumeClaim: {claimName: nfs}
