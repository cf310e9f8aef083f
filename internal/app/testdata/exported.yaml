apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web
      namespace: shop
      uid: 6495525c-7a9e-4c0a-a0dc-c9a314b9857e
      resourceVersion: "812"
      creationTimestamp: "2026-01-01T00:00:00Z"
      ownerReferences: [{kind: ReplicaSet, name: gone}]
    spec:
      nodeName: prod-7
      containers:
        - name: web
          image: registry.example/web:2
          args: [--port=80]
          env: [{name: DEBUG, value: "true"}]
          volumeMounts: [{name: kube-api-access-x2k4q, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]
        - {name: cache, image: "redis:7"}
      volumes: [{name: kube-api-access-x2k4q, projected: {}}]
    status: {phase: Running}
  - {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"clusterIP": "172.30.0.9", "ports": [{"port": 80}]}}
