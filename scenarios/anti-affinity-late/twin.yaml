# It is like web, and shows that the scheduler knows the node to be free.
apiVersion: v1
kind: Pod
metadata:
  name: twin
  labels: {app: web}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - {name: main, image: busybox, command: [sleep, "3600"]}
