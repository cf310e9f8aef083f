apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  # Process 1 is then the sandbox's own, and all the pod's processes end with it, as in a reboot.
  shareProcessNamespace: true
  initContainers:
    - name: init
      image: busybox
      command: [sh, -c, 'test -e /state/reboot || exit 0; echo initialising again; sleep 3600']
      volumeMounts: &state
        - {name: state, mountPath: /state}
  containers:
    - name: web
      image: busybox
      command: [sh, -c, 'until test -e /state/reboot; do sleep 0.5; done; sleep 1; kill 1; sleep 3600']
      volumeMounts: *state
  volumes:
    - name: state
      emptyDir: {}
