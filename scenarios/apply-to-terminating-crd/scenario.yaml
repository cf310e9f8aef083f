apiVersion: relapse/v1
kind: Scenario
name: apply-to-terminating-crd
summary: Server-side apply creates a custom resource although its CRD is being deleted
references: [https://github.com/kubernetes/kubernetes/pull/132467]
fidelity: exact
tags: [apiserver, crd, apply]
requires: {kubernetes: ">=1.18"}
steps:
  - apply: crd.yaml
  - apply: held.yaml
  - delete: {object: crd/lamps.example.test, wait: false}
  - wait: {object: {ref: crd/lamps.example.test, cel: 'self.status.conditions.exists(c, c.type == "Terminating" && c.status == "True")'}}
  # The API server has seen that once it refuses a plain create.
  - repeat:
      until: {step: {name: create, exitCode: 1, output: definition is terminating}}
      steps:
        - {kubectl: [create, --dry-run=server, -f, lamp.yaml], name: create, allowFailure: true}
  - {apply: {file: lamp.yaml, serverSide: true}, name: apply, allowFailure: true}
bug:
  - step: {name: apply, exitCode: 0, output: ^desk$}
fixed:
  - step: {name: apply, exitCode: 1, output: definition is terminating}
phrases:
  - message: 'terminating|being deleted|(marked for|pending|during) deletion'
    about:
      - 'server.?side.?appl|--server-side|fieldManager|managedFields|apply (request|patch)'
      - 'CRD|custom ?resource ?definition'
      - '(creat|allow|succe)\w{0,3}.{0,40}(CRs?|custom ?resources?|objects?)'
    hint: the CRD has a deletionTimestamp, and a server-side apply still makes a new object of its kind
cases:
  - {kubernetes: 1.33.4, expect: bug}
  - {kubernetes: 1.34.0, expect: fixed}
