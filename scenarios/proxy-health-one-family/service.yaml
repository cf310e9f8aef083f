# It has no selector, since an IPv6 EndpointSlice could be a change that no IPv4 sync follows.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ipFamilyPolicy: RequireDualStack
  ports: [{port: 80}]
