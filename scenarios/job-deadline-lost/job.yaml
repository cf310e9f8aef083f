apiVersion: batch/v1
kind: Job
metadata:
  name: work
spec:
  activeDeadlineSeconds: 600
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers: [{name: work, image: busybox, command: [sleep, "86400"]}]
