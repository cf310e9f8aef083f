apiVersion: v1
kind: Pod
metadata: {name: reader}
spec:
  hostUsers: false
  containers:
    - {name: reader, image: busybox, command: [sh, -c, cat /proc/self/uid_map; sleep 600]}
