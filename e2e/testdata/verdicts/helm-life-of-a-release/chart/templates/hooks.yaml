apiVersion: v1
kind: Pod
metadata:
  name: shop-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - name: test
      image: example.com/shop:1
      command: [sh, -c, test $MODE = live]
      env: [{name: MODE, valueFrom: {configMapKeyRef: {name: shop, key: mode}}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farewell
  annotations: {helm.sh/hook: post-delete}
