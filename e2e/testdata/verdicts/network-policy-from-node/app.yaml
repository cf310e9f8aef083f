apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all}
spec: {podSelector: {matchLabels: {app: web}}, policyTypes: [Ingress]}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          echo ok >/var/www/index.html
          exec httpd -f -p 8080 -h /var/www
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
