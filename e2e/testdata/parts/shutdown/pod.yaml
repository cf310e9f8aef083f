apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: main
      image: busybox
      command: [sh, -c, 'trap "sleep 4; printf ''said goodbye'' >/dev/termination-log; exit" TERM; echo serving; sleep 3600 & wait']
