apiVersion: v1
kind: PersistentVolume
metadata:
  name: data
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  mountOptions: [nfsvers=3, nolock, retry=10000]
  nfs: {server: ((sidecar.nfs.ip)), path: /exports/data}
