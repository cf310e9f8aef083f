apiVersion: v1
kind: Pod
metadata:
  name: observer
spec:
  nodeName: worker
  priorityClassName: system-node-critical
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          report() {
            if grep -q 'kubernetes.io~csi' /proc/mounts; then printf 'the volume is mounted'; else printf 'no volume is left'; fi
          }
          trap 'report >/dev/termination-log; exit' TERM
          sleep 3600 & wait
      volumeMounts: [{name: pods, mountPath: /pods, mountPropagation: HostToContainer}]
  volumes:
    - {name: pods, hostPath: {path: /var/lib/kubelet/pods}}
