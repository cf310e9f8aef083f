apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
        - name: shop
          image: busybox
          command: [sh, -c, 'echo "greeting is $greeting"; sleep 3600']
          envFrom: [{configMapRef: {name: test-settings}}]
