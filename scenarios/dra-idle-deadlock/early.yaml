apiVersion: v1
kind: Pod
metadata:
  name: early
spec:
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
  containers:
    - name: main
      image: busybox
      command: [sleep, "7200"]
      resources: {claims: [{name: gpu}]}
