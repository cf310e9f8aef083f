apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
spec:
  replicas: 2
  serviceName: web
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: app, image: busybox, command: [sh, -c, 'test "$HOSTNAME" != web-1 && exec sleep 3600']}
        - {name: sidecar, image: busybox, command: [sleep, "3600"]}
