apiVersion: v1
kind: Pod
metadata:
  name: witness
spec:
  nodeSelector: {pool: none}
  containers:
    - name: witness
      image: busybox
