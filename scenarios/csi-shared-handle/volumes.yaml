apiVersion: v1
kind: PersistentVolume
metadata:
  name: one
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.csi.relapse, volumeHandle: disk-1}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: two
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.csi.relapse, volumeHandle: disk-1}
