# Replaces the runtime settings that the node was installed with by those of its node group.
apiVersion: v1
kind: Pod
metadata:
  name: sync
spec:
  nodeName: worker
  restartPolicy: Never
  containers:
    - name: sync
      image: busybox
      command:
        - sh
        - -ec
        - |
          [ -e /groups/((group)) ] || exit 0
          settings=$(cat /groups/((group)))
          cd /kubelet
          # Before 1.24 the endpoint needs --container-runtime=remote, so that goes and stays with it.
          [ -n "$settings" ] || sed -i 's/--container-runtime=[^ "]*//' kubeadm-flags.env
          sed -i -e 's/--container-runtime-endpoint=[^ "]*//' -e "s|ARGS=\"|&$settings |" kubeadm-flags.env
          sed -i /^containerRuntimeEndpoint:/d *config.yaml
          cat kubeadm-flags.env
      volumeMounts:
        - {name: groups, mountPath: /groups}
        - {name: kubelet, mountPath: /kubelet}
  volumes:
    - name: groups
      configMap: {name: node-groups}
    - name: kubelet
      hostPath: {path: /var/lib/kubelet}
