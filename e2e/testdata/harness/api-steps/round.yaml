apiVersion: v1
kind: ConfigMap
metadata:
  name: round-((round))
  labels: {made: round}
