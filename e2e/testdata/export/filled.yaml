apiVersion: v1
kind: ConfigMap
metadata: {name: filled}
data: {uid: ((uid)), node: ((node.control-plane.ip))}
