apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: %[1]s
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: %[2]s
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: relapse-storage, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: relapse-storage}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:persistent-volume-provisioner"}
subjects: [{kind: ServiceAccount, name: relapse-storage, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: relapse-storage, namespace: kube-system}
spec:
  selector: {matchLabels: {app: relapse-storage}}
  template:
    metadata: {labels: {app: relapse-storage}}
    spec:
      serviceAccountName: relapse-storage
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: provisioner
          image: relapse/agent:1
          args: [provisioner, $(NODE)]
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: %[4]s, value: %[5]s}]
          resources: {requests: {cpu: 10m}}
          volumeMounts: [{name: volumes, mountPath: %[3]s}]
      volumes: [{name: volumes, hostPath: {path: %[3]s, type: DirectoryOrCreate}}]
