apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  terminationGracePeriodSeconds: 90
  initContainers:
    - name: first
      image: busybox
      command: &polite [sh, -c, 'trap "echo got TERM; exit 0" TERM; echo waiting; sleep 3600 & wait']
      restartPolicy: Always
    - name: init
      image: busybox
      command: *polite
    - name: second
      image: busybox
      command: *polite
      restartPolicy: Always
  containers:
    - name: web
      image: busybox
      command: *polite
