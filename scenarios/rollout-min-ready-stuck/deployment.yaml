apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  minReadySeconds: 60
  strategy:
    rollingUpdate: {maxSurge: 2, maxUnavailable: 1}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, version: old}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox
          # Only the first start ends.
          command: [sh, -c, 'test -e /state/started && exec sleep 86400; touch /state/started; sleep 20; exit 1']
          resources:
            limits: {example.test/slot: 1}
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        - name: state
          emptyDir: {}
