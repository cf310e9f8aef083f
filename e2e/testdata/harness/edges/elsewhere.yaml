{apiVersion: v1, kind: ConfigMap, metadata: {name: edges, namespace: kube-public}}
