apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {team: shop}
