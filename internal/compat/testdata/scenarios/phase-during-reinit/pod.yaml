apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  hostPID: true
  initContainers:
    - name: init
      image: busybox
      command: [sh, -c, 'test -e /state/reboot || exit 0; echo initialising again; sleep 3600']
      volumeMounts: &state
        - {name: state, mountPath: /state}
  containers:
    - name: web
      image: busybox
      # Ends this pod's own sandbox: the other processes that have its addresses.
      command:
        - sh
        - -c
        - |
          until test -e /state/reboot; do sleep 0.5; done; sleep 1
          cd /proc; read me rest <self/stat
          for pid in [0-9]*; do test $pid != $me && cmp -s $pid/net/fib_trie $me/net/fib_trie && kill -KILL $pid; done
          exec sleep 3600
      resources: {requests: {cpu: 50m}}
      volumeMounts: *state
  volumes:
    - name: state
      emptyDir: {}
