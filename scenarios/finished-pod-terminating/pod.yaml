apiVersion: v1
kind: Pod
metadata:
  name: done
  finalizers: [example.test/hold]
spec:
  restartPolicy: Never
  containers:
    - {name: done, image: busybox, command: ["true"]}
