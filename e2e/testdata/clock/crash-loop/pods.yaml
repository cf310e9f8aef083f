apiVersion: v1
kind: Pod
metadata: {name: crash}
spec:
  containers: [{name: main, image: busybox, command: ["false"]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: minutely}
spec:
  schedule: "* * * * *"
  successfulJobsHistoryLimit: 100
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: busybox, command: [date]}]
---
# Each answer takes most of the time that the probe allows.
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          mkdir -p /www/cgi-bin
          printf '#!/bin/sh\nsleep 0.3\necho\necho well\n' >/www/cgi-bin/health
          chmod +x /www/cgi-bin/health
          exec httpd -f -p 8080 -h /www
      livenessProbe: {httpGet: {port: 8080, path: /cgi-bin/health}, initialDelaySeconds: 5, timeoutSeconds: 1}
