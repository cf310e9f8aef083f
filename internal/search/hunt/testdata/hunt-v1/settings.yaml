{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: blue}}
