apiVersion: v1
kind: PersistentVolume
metadata:
  name: nfs
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  mountOptions: [nfsvers=3, nolock, retry=((retry))]
  nfs:
    server: ((sidecar.nfs.ip))
    path: ((path))
