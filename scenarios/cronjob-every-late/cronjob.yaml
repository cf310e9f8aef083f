apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: "@every 10m"
  jobTemplate:
    metadata:
      labels: {app: report}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: report, image: busybox, command: ["true"]}]
