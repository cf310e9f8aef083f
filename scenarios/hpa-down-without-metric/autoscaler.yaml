# Only autoscaling/v1 is served by every release, and it keeps such metrics in an annotation.
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: web
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: >-
      [{"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "1Gi"}},
      {"type": "External", "external": {"metricName": "queue_length", "targetAverageValue": "10"}}]
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 3
