apiVersion: v1
kind: Pod
metadata: {name: trainer}
spec:
  restartPolicy: Never
  resourceClaims: [{name: gpu, resourceClaimName: gpu}]
  containers:
    - name: main
      image: busybox
      command: [sh, -c, echo /dev/gpu-* $GPU_DEVICE_2]
      resources: {claims: [{name: gpu}]}
