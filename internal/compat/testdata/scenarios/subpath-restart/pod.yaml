apiVersion: v1
kind: ConfigMap
metadata:
  name: config
data:
  setting: one
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      # Exits once the whole volume has moved on from the file that subPath pinned.
      command: [sh, -c, 'echo started with $(cat /etc/setting); while cmp -s /etc/setting /config/setting; do sleep 0.5; done; exit 1']
      volumeMounts:
        - {name: config, mountPath: /etc/setting, subPath: setting}
        - {name: config, mountPath: /config}
  volumes:
    - name: config
      configMap: {name: config}
