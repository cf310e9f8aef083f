apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: c
          image: busybox
          command: [sh, -c, "echo started; trap 'exit 0' TERM; while true; do sleep 1 & wait; done"]
