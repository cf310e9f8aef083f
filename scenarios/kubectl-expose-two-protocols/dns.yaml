apiVersion: apps/v1
kind: Deployment
metadata:
  name: dns
spec:
  replicas: 0
  selector:
    matchLabels: {app: dns}
  template:
    metadata:
      labels: {app: dns}
    spec:
      containers:
        - name: dns
          image: busybox
          ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]
