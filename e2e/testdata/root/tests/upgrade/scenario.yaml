apiVersion: relapse/v1
kind: Scenario
name: upgrade
summary: A test that uses the chart and the base of its repository
vars: {replicas: "1"}
steps:
  - kustomize: overlay
  - kubectl: [apply, -k, ../../base]
  - helm: {chart: ../../chart, release: shop, values: {replicas: ((replicas))}}
fixed:
  - ready: deployment/shop
  - {log: {pod: deployment/shop, message: ^greeting is from the overlay$}, count: ((replicas))}
  - object: {ref: configmap/settings, cel: self.data.greeting == "from the base"}
