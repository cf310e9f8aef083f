apiVersion: relapse/v1
kind: Scenario
name: services
summary: A cluster with services has DNS. The test of the provider takes only the cluster's settings from this
cluster: {services: true}
steps: [{sleep: 1s}]
fixed: [{object: {ref: service/kube-dns, namespace: kube-system}, for: 1s}]
