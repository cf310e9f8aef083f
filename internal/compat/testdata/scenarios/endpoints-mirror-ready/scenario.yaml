apiVersion: relapse/v1
kind: Scenario
name: endpoints-mirror-ready
summary: An address that Endpoints lists as not ready is mirrored into an EndpointSlice as ready
references: [https://github.com/kubernetes/kubernetes/pull/102683]
fidelity: exact
tags: [network, controller-manager, quick]
requires: {kubernetes: ">=1.19"}
isolation: namespace
cluster: {services: false} # nothing is sent to the Service
steps:
  - apply: service.yaml
bug:
  - object: {ref: endpointslice, cel: 'self.endpoints[0].conditions.ready'}
fixed:
  - object: {ref: endpointslice, cel: '!self.endpoints[0].conditions.ready'}
cases:
  - {kubernetes: 1.21.0, expect: bug}
  - {kubernetes: 1.21.2, expect: fixed}
