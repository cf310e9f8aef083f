apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      # With exit code 0, newer kubelets would call it Succeeded.
      command: [sh, -c, 'trap "exit 1" TERM; echo serving; sleep 3600 & wait']
