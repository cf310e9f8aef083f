apiVersion: v1
kind: Pod
metadata: {name: other, labels: {app: other}}
spec:
  containers:
    - {name: main, image: busybox, command: [sh, -c, "echo idle; exec sleep 3600"]}
