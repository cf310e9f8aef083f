apiVersion: v1
kind: Pod
metadata:
  name: job
spec:
  restartPolicy: Never
  nodeSelector: {pool: batch}
  containers:
    - name: job
      image: busybox
      command: ["true"]
