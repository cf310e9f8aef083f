apiVersion: batch/v1
kind: Job
metadata:
  name: burst
spec:
  completions: 8
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: job
          image: busybox
          command: ["true"]
