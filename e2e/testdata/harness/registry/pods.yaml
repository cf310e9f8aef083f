apiVersion: v1
kind: Pod
metadata: {name: right}
spec:
  imagePullSecrets: [{name: right}]
  containers: [{name: main, image: registry.test/busybox, command: [sleep, "3600"], resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: wrong}
spec:
  imagePullSecrets: [{name: wrong}]
  containers: [{name: main, image: registry.test/busybox, command: [sleep, "3600"], resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: none}
spec:
  containers: [{name: main, image: registry.test/busybox, command: [sleep, "3600"], resources: {requests: {cpu: 100m}}}]
