apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  containers:
    - name: client
      image: busybox
      command: [sh, -c, "while :; do wget -T 3 -qO- http://((address)):8080 2>&1; sleep 1; done"]
