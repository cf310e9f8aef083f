apiVersion: relapse/v1
kind: Scenario
name: component-flags
summary: Each component starts with the flags that the scenario gives it
cluster:
  flags:
    apiserver: [--service-node-port-range=20000-20010]
    controller-manager: [--concurrent-job-syncs=3]
    scheduler: [--profiling=false]
    kube-proxy: [--masquerade-all]
steps:
  - {kubectl: [create, service, nodeport, web, --tcp=80, -o, "jsonpath={.spec.ports[0].nodePort}"], name: port}
  - {exec: {in: node, command: [ps, -ww, -eo, args]}, name: processes}
bug:
  - step: {name: port, output: ^3}
fixed:
  - step: {name: port, output: '^200[01]\d$'}
  - step: {name: processes, output: 'kube-controller-manager [^\n]*--concurrent-job-syncs=3'}
  - step: {name: processes, output: 'kube-scheduler [^\n]*--profiling=false'}
  - step: {name: processes, output: 'kube-proxy [^\n]*--masquerade-all'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
