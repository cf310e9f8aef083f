apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchFields: [{key: metadata.name, operator: In, values: [removed-node]}]
          - matchFields: [{key: metadata.name, operator: In, values: [((node))]}]
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
