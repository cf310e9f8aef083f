# As `kubectl get pod web -o yaml` prints it, shortened.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  resourceVersion: "48211"
spec:
  containers:
    - name: web
      image: nginx
      command: [sleep, "3600"]
      env:
        - name: PRICE
          value: "$é"
status:
  phase: Pending
