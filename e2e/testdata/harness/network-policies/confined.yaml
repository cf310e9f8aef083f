apiVersion: v1
kind: Pod
metadata: {name: confined, labels: {app: confined, role: friend}}
spec:
  nodeName: worker
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          nc -z -w 1 ((near)) 8080 & denied=$!
          nc -z -w 5 web 80 && ! wait $denied && echo kept from near and let through to web
  restartPolicy: Never
