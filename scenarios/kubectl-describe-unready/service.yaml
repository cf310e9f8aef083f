apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Endpoints
metadata:
  name: web
subsets:
  - addresses: [{ip: 192.0.2.1}]
    notReadyAddresses: [{ip: 192.0.2.2}]
    ports: [{name: http, port: 80}]
