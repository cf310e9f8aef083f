apiVersion: v1
kind: Secret
metadata: {name: words}
stringData: {a: "True", b: bug, c: Running, d: web, e: shop, f: fixed}
---
apiVersion: v1
kind: Pod
metadata: {name: shop, labels: {app: shop}}
spec:
  containers:
    - name: web
      image: busybox
      env: [{name: DB_PASSWORD, value: PLAIN-9c1d}]
      command: [sh, -c, 'echo "with $DB_PASSWORD"; echo Running shop; sleep 3600']
