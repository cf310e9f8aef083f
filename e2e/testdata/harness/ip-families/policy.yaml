apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-late}
spec:
  podSelector: {matchLabels: {app: server}}
  ingress: [{from: [{podSelector: {matchLabels: {app: late}}}]}]
