apiVersion: v1
kind: Secret
metadata: {name: flags}
stringData: {enabled: "True", password: ((password))}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      volumes: [{name: state, emptyDir: {}}]
      containers:
        - name: main
          image: busybox
          command: [sh, -ec, 'echo "as $password"; mkdir /state/lock; exec sleep 3600']
          envFrom: [{secretRef: {name: flags}}]
          volumeMounts: [{name: state, mountPath: /state}]
