apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaim
metadata:
  name: gpus
spec:
  devices:
    requests:
      - {name: gpus, deviceClassName: gpu.example.com, allocationMode: ExactCount, count: 2, adminAccess: true}
---
apiVersion: v1
kind: Pod
metadata:
  name: monitor
spec:
  resourceClaims: [{name: gpus, resourceClaimName: gpus}]
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
      resources: {claims: [{name: gpus}]}
