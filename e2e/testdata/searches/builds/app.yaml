apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: main
      image: busybox
      command: [sh, -ec, "test ((build)) -lt 3; echo serving; exec sleep 3600"]
