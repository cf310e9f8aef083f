# Without this file kind installs a default class, which would keep a report's claim from binding to its volume.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: manual
provisioner: kubernetes.io/no-provisioner
