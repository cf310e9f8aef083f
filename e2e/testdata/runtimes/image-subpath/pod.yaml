apiVersion: v1
kind: Pod
metadata: {name: reader}
spec:
  containers:
    - name: reader
      image: busybox
      command: [sh, -c, ls /data/agent; sleep 600]
      volumeMounts: [{name: data, mountPath: /data, subPath: relapse}]
  volumes: [{name: data, image: {reference: "relapse/agent:1"}}]
