apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: one
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  volumeName: one
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: two
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  volumeName: two
  resources:
    requests: {storage: 1Gi}
