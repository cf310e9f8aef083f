apiVersion: v1
kind: PersistentVolume
metadata:
  name: nfs
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  claimRef: {name: nfs, namespace: ((namespace))}
  mountOptions: [nfsvers=3, nolock, retry=((retry))]
  nfs:
    server: ((sidecar.nfs.ip))
    path: ((path))
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nfs
spec:
  accessModes: [ReadWriteMany]
  storageClassName: ""
  volumeName: nfs
  resources:
    requests: {storage: 1Gi}
