apiVersion: v1
kind: Pod
metadata:
  name: loner
spec:
  terminationGracePeriodSeconds: 1
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}
  containers:
    - {name: main, image: busybox, command: [sleep, "3600"]}
