apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: range
spec:
  podSelector: {}
  ingress:
    - ports: [{port: 8080, endPort: 8090}]
