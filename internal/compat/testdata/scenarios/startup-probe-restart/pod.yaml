apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      # Only the first start passes the probe.
      command: [sh, -c, 'test -e /state/exit && exec sleep 3600; touch /tmp/up; until test -e /state/exit; do sleep 0.5; done; sleep 1; exit 1']
      startupProbe:
        exec: {command: [test, -e, /tmp/up]}
        periodSeconds: 2
        timeoutSeconds: 10
        failureThreshold: 300
      volumeMounts:
        - {name: state, mountPath: /state}
  volumes:
    - name: state
      emptyDir: {}
