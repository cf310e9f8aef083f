apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      resources:
        # The scheduler's message names each resource that the node lacks.
        limits:
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-01: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-02: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-03: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-04: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-05: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-06: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-07: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-08: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-09: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-10: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-11: 1
          accelerators.example.com/a-device-with-a-long-name-that-no-node-of-this-cluster-has-12: 1
