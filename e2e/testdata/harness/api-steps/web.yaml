apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: web, image: busybox, command: [sh, -c, "echo started; sleep 3600"]}
        - {name: second, image: busybox, command: [sleep, "3600"]}
