apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: red}
---
apiVersion: example.test/v1
kind: Lamp
metadata: {name: desk}
