apiVersion: v1
kind: ServiceAccount
metadata: {name: relapse-dns, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: relapse-dns}
rules:
  - {apiGroups: ["", discovery.k8s.io], resources: [services, namespaces, pods, endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: relapse-dns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: relapse-dns}
subjects: [{kind: ServiceAccount, name: relapse-dns, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: relapse-dns, namespace: kube-system}
data:
  # There is no forwarder: the cluster is sealed.
  Corefile: |
    .:53 {
      errors
      ready
      kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        {{if not .EndpointSlices}}noendpoints{{end}}
      }
    }
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
  clusterIP: "{{.ServiceIP}}"
  selector: {k8s-app: kube-dns}
  # A kubelet that restarts calls its pod not ready for a moment, and that may be the only one.
  publishNotReadyAddresses: {{not .Balanced}}
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: {{if .Balanced}}3{{else}}1{{end}}
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      serviceAccountName: relapse-dns
      {{- if .Balanced}}
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {k8s-app: kube-dns}}}
      {{- else}}
      nodeName: control-plane
      {{- end}}
      tolerations: [{operator: Exists}]
      dnsPolicy: Default
      containers:
        - name: coredns
          image: {{.Image}}
          args: [-conf, /etc/coredns/Corefile]
          env:
            # Straight to the API server, so that it need not wait for kube-proxy.
            - {name: KUBERNETES_SERVICE_HOST, value: "{{.APIHost}}"}
            - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
            # An old API server would leave a streamed list unfinished.
            - {name: KUBE_FEATURE_WatchListClient, value: "false"}
          volumeMounts: [{name: config, mountPath: /etc/coredns}]
          readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 1, failureThreshold: 30}
      hostAliases: [{ip: "{{.APIAddress}}", hostnames: ["{{.APIHost}}"]}]
      volumes: [{name: config, configMap: {name: relapse-dns}}]
