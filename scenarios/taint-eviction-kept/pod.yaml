apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  tolerations:
    - {key: example.test/dedicated, operator: Exists, effect: NoExecute}
    - {key: example.test/maintenance, operator: Exists, effect: NoExecute, tolerationSeconds: 600}
  containers:
    - {name: web, image: busybox, command: [sleep, "86400"]}
