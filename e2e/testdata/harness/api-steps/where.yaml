apiVersion: v1
kind: ConfigMap
metadata: {name: where}
data: {namespace: ((namespace))}
