apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: ExternalName
  externalName: web.example.test
  selector: {app: web}
  ports: [{port: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: neighbour
spec:
  selector: {app: web}
  ports: [{port: 8080}]
