apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data: {mode: {{ .Values.mode }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: shop
          image: example.com/shop:1
          readinessProbe: {exec: {command: ["{{ ne .Values.mode "stuck" }}"]}, periodSeconds: 1}
