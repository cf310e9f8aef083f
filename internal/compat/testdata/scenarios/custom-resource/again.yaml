apiVersion: relapse.test/v1
kind: Widget
metadata:
  name: w
size: 3
