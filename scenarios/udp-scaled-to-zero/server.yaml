apiVersion: apps/v1
kind: Deployment
metadata:
  name: udp
spec:
  selector:
    matchLabels: {app: udp}
  template:
    metadata:
      labels: {app: udp}
    spec:
      containers:
        - {name: server, image: relapse/agent, args: [udp-server]}
