apiVersion: v1
kind: ServiceAccount
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {theme: dark}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: prices}
data: {tea: "3"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      serviceAccountName: shop
      containers:
        - name: cart
          image: busybox
          command: [sleep, "3600"]
          envFrom: [{configMapRef: {name: prices}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{name: migrate, image: busybox, command: ["true"]}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
      env:
        - {name: LANGUAGE, value: fr}
        - {name: PRICE, value: "$é"}
    - name: metrics
      image: busybox
      command: [sleep, "3600"]
