apiVersion: v1
kind: ServiceAccount
metadata:
  name: disk-driver
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: disk-driver
rules:
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments, volumeattachments/status]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: disk-driver
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: disk-driver}
subjects:
  - {kind: ServiceAccount, name: disk-driver, namespace: ((namespace))}
---
apiVersion: v1
kind: Pod
metadata:
  name: disk-driver
spec:
  serviceAccountName: disk-driver
  hostNetwork: true
  containers:
    - name: driver
      image: relapse/agent
      args: [csi-driver, ((node))]
      securityContext: {privileged: true}
      volumeMounts:
        - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
  volumes:
    - name: kubelet
      hostPath: {path: /var/lib/kubelet}
