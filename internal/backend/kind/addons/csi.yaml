apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: {{.CSIDriver}}}
spec: {attachRequired: true, fsGroupPolicy: File}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: {{.CSIClass}}}
provisioner: {{.CSIDriver}}
allowVolumeExpansion: true
{{- if .DefaultClass}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{.DefaultClass}}
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: {{.CSIDriver}}
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
{{- end}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: csi-controller, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: csi-controller}
rules:
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims, persistentvolumeclaims/status, events]
    verbs: ["*"]
  - {apiGroups: [""], resources: [nodes, pods, secrets], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: ["*"], verbs: [get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: csi-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: csi-controller}
subjects: [{kind: ServiceAccount, name: csi-controller, namespace: kube-system}]
---
# The disks are on the first node, so no drain must move this.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi-controller, namespace: kube-system}
spec:
  selector: {matchLabels: {app: csi-controller}}
  template:
    metadata: {labels: {app: csi-controller, {{.Label}}}}
    spec:
      serviceAccountName: csi-controller
      hostNetwork: true
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/hostname: {{.FirstNode}}}
      tolerations: [{operator: Exists}]
      containers:
        - name: driver
          image: relapse/csi-driver:1
          resources: &resources {requests: {cpu: 10m}}
          securityContext: {privileged: true}
          volumeMounts:
            - &socket {name: socket, mountPath: /csi}
            - {name: state, mountPath: {{.CSIDir}}}
            - {name: journal, mountPath: /run/systemd/journal}
        - name: provisioner
          image: relapse/csi-provisioner:1
          args: &args [--csi-address=/csi/csi.sock]
          resources: *resources
          volumeMounts: [*socket]
          # They need no kube-proxy, and an old API server would leave a streamed list unfinished.
          env: &env
            - {name: KUBERNETES_SERVICE_HOST, value: {{.APIHost}}}
            - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
            - {name: KUBE_FEATURE_WatchListClient, value: "false"}
        - {name: attacher, image: relapse/csi-attacher:1, args: *args, resources: *resources, volumeMounts: [*socket], env: *env}
        - {name: resizer, image: relapse/csi-resizer:1, args: *args, resources: *resources, volumeMounts: [*socket], env: *env}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: state, hostPath: {path: {{.CSIDir}}, type: DirectoryOrCreate}}
        - {name: journal, hostPath: {path: /run/systemd/journal}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: csi-node}}
  template:
    metadata: {labels: {app: csi-node, {{.Label}}}}
    spec:
      automountServiceAccountToken: false
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: driver
          image: relapse/csi-driver:1
          args: [--node=$(NODE)]
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          resources: {requests: {cpu: 10m}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
            - {name: state, mountPath: {{.CSIDir}}}
            - {name: journal, mountPath: /run/systemd/journal}
        - name: registrar
          image: relapse/csi-registrar:1
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=/var/lib/kubelet/plugins/{{.CSIDriver}}/csi.sock
          resources: {requests: {cpu: 10m}}
          volumeMounts: [{name: socket, mountPath: /csi}, {name: registration, mountPath: /registration}]
      volumes:
        - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/{{.CSIDriver}}, type: DirectoryOrCreate}}
        - {name: registration, hostPath: {path: /var/lib/kubelet/plugins_registry}}
        - {name: kubelet, hostPath: {path: /var/lib/kubelet}}
        - {name: state, hostPath: {path: {{.CSIDir}}, type: DirectoryOrCreate}}
        - {name: journal, hostPath: {path: /run/systemd/journal}}
