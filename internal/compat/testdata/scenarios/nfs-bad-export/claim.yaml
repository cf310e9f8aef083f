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
