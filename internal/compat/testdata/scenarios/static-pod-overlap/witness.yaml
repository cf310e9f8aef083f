apiVersion: v1
kind: Pod
metadata:
  name: witness
spec:
  restartPolicy: Never
  containers:
    - name: witness
      image: busybox
      command: [sleep, "10"]
