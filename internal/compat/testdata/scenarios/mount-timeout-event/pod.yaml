apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  # A token volume can fail to mount at its first try, which is a FailedMount event too.
  automountServiceAccountToken: false
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data}
