apiVersion: v1
kind: Service
metadata:
  name: fresh
spec:
  selector: {app: web}
  ports: [{port: 80}]
