apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}, {name: udp, port: 5300, protocol: UDP}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
    - name: web
      image: busybox
      command:
        - sh
        - -c
        - |
          echo ok >/var/www/index.html
          echo 'jobs_total{state="done"} 7' >/var/www/metrics
          httpd -p 8080 -h /var/www; sleep 3600
    - {name: udp, image: relapse/agent, args: [udp-server, --port=5300]}
