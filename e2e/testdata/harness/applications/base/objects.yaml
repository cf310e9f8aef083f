{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {of: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: db}, data: {of: db}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: db
          image: busybox
          command: [sh, -c, 'echo start >>/data/starts; echo $(wc -l </data/starts) starts; exec sleep 3600']
          securityContext: {runAsUser: 1000}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
