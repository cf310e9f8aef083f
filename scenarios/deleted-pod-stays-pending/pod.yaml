apiVersion: v1
kind: Pod
metadata:
  name: work
  finalizers: [example.test/hold]
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 2
  containers:
    - name: work
      image: busybox
      command: ["true"]
      # There is no such ConfigMap, so the container is never created.
      envFrom: [{configMapRef: {name: missing}}]
