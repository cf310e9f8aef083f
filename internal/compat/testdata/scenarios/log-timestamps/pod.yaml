apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sh, -c, 'head -c 40000 /dev/zero | tr "\0" x; echo; sleep 3600']
