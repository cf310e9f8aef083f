apiVersion: v1
kind: ConfigMap
metadata:
  name: redis-config
data:
  redis.conf: |
    maxmemory 2mb
    maxmemory-policy allkeys-lru
---
apiVersion: v1
kind: Pod
metadata:
  name: redis
spec:
  containers:
    - name: redis
      image: busybox
      # Prints the file, or the files of the folder in the control case.
      command: [sh, -c, grep -Rh . /etc/redis.conf && sleep 3600]
      volumeMounts:
        - name: redis-config
          mountPath: /etc/redis.conf
          subPath: ((subPath))
  volumes:
    - name: redis-config
      configMap: {name: redis-config}
