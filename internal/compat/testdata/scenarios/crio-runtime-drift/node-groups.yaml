# Each key is one node group's runtime settings.
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-groups
data:
  with-crio: --container-runtime-endpoint=unix:///var/run/crio/crio.sock
  without-crio: ""
