apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sh, -c, cp /token/token /tmp/first && exec sleep 86400]
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: token, mountPath: /token}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data}
    - name: token
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 600}
