apiVersion: {{.ResourceAPI}}
kind: DeviceClass
metadata: {name: {{.DeviceClass}}}
spec:
  selectors: [{cel: {expression: 'device.driver == "{{.DeviceClass}}"'}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: dra-driver, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dra-driver}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: dra-driver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dra-driver}
subjects: [{kind: ServiceAccount, name: dra-driver, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: dra-driver, namespace: kube-system}
spec:
  selector: {matchLabels: {app: dra-driver}}
  template:
    metadata: {labels: {app: dra-driver, {{.Label}}}}
    spec:
      serviceAccountName: dra-driver
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: driver
          image: relapse/dra-driver:1
          args: [--driver={{.DeviceClass}}, --node=$(NODE), --devices=4]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: KUBERNETES_SERVICE_HOST, value: {{.APIHost}}}
            - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
            - {name: KUBE_FEATURE_WatchListClient, value: "false"}
          resources: {requests: {cpu: 10m}}
          volumeMounts:
            - {name: socket, mountPath: /var/lib/kubelet/plugins/{{.DeviceClass}}}
            - {name: registration, mountPath: /var/lib/kubelet/plugins_registry}
            - {name: cdi, mountPath: /var/run/cdi}
      volumes:
        - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/{{.DeviceClass}}, type: DirectoryOrCreate}}
        - {name: registration, hostPath: {path: /var/lib/kubelet/plugins_registry}}
        - {name: cdi, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}}
