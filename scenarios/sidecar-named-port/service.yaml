apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: web, port: 80, targetPort: web}
    - {name: proxy, port: 443, targetPort: proxy}
