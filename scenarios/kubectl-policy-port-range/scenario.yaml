apiVersion: relapse/v1
kind: Scenario
name: kubectl-policy-port-range
summary: kubectl describe shows only the first port of a NetworkPolicy's port range
references: [https://github.com/kubernetes/kubernetes/pull/123316]
fidelity: exact
tags: [kubectl, network, quick]
requires: {kubernetes: ">=1.22"}
isolation: namespace
steps:
  - kubectl: [apply, -f, policy.yaml]
  - {kubectl: [describe, networkpolicy/range], name: describe}
given:
  - object: {ref: networkpolicy/range, cel: "self.spec.ingress[0].ports[0].endPort == 8090"}
bug:
  - step: {name: describe, output: "To Port: 8080/TCP"}
fixed:
  - step: {name: describe, output: "To Port Range: 8080-8090/TCP"}
phrases:
  - message: 'endPort|port.?range'
    about:
      - 'describe'
      - 'network.?polic|netpol'
      - '(not|never|sn''t|don''t|won''t).{0,12}(show|display|print|includ)|missing|only|omit'
    hint: the policy has an endPort, and kubectl get -o yaml shows it
identify:
  component: kubectl
cases:
  - {kubernetes: 1.30.3, expect: bug}
  - {kubernetes: 1.31.4, expect: fixed}
