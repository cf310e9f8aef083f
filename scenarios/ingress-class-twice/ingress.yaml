apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations: {kubernetes.io/ingress.class: public}
spec:
  ingressClassName: public
  defaultBackend:
    service: {name: shop, port: {number: 80}}
