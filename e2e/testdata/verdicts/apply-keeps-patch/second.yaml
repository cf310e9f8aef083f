{apiVersion: v1, kind: ConfigMap, metadata: {name: state}, data: {new: b}}
