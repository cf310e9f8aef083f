apiVersion: batch/v1
kind: Job
metadata:
  name: queue
spec:
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: job
          image: busybox
          command: ["true"]
          resources:
            requests: {cpu: ((cpu))}
