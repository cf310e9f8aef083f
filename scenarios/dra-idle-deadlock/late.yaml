apiVersion: v1
kind: Pod
metadata:
  name: late
spec:
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
  containers:
    - name: main
      image: busybox
      command: [sleep, "7200"]
      resources: {claims: [{name: gpu}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: plain
spec:
  containers:
    - {name: main, image: busybox, command: [sleep, "3600"]}
