apiVersion: v1
kind: Pod
metadata:
  name: job
spec:
  restartPolicy: Never
  containers:
    - name: job
      image: busybox
      command: [sh, -c, 'until test -e /tmp/exit; do sleep 0.5; done; sleep 2']
