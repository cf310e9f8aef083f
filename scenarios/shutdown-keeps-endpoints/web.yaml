apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
# It serves until it is killed. Four seconds after TERM, which is time enough for kube-proxy, its page says "ending".
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          trap 'sleep 4; echo ending > /tmp/next; mv /tmp/next /tmp/index.html' TERM
          echo up > /tmp/index.html
          httpd -h /tmp
          while true; do sleep 3600 & wait; done
