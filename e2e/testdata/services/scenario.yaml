apiVersion: relapse/v1
kind: Scenario
name: services
summary: The provider takes only the cluster's settings from this
cluster: {services: true}
steps: [{sleep: 1s}]
fixed: [{object: {ref: node}}]
