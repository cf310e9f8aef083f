apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {login: MARKER-7f3a-exec}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}], publishNotReadyAddresses: true}
---
# It is ready once it has fetched a file of its volume from itself, by the name of its Service.
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers:
    - name: web
      image: busybox
      command: [sh, -c, 'echo "::error::serving $login"; echo hello >/data/index.html; httpd -f -h /data']
      envFrom: [{secretRef: {name: db}}]
      volumeMounts: [{name: data, mountPath: /data}]
      readinessProbe: {exec: {command: [wget, -q, -O-, "http://web"]}, periodSeconds: 1}
