apiVersion: v1
kind: Pod
metadata:
  name: job
spec:
  restartPolicy: Never
  containers:
    - name: job
      image: busybox
      command: [sleep, "4"]
