apiVersion: example.test/v1
kind: Lamp
metadata:
  name: held
  finalizers: [example.test/hold]
