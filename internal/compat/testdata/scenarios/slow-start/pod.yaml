apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sh, -c, sleep 8; cp /data/hello /tmp/; sleep 3600]
      readinessProbe:
        exec: {command: [test, -e, /tmp/hello]}
        periodSeconds: 1
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      nfs: {server: ((sidecar.nfs.ip)), path: /exports/data}
