apiVersion: relapse/v1
kind: Scenario
name: quota-blocks-cluster-ip
summary: A quota on node ports that is exceeded also refuses a Service that needs none
references: [https://github.com/kubernetes/kubernetes/pull/97451, https://github.com/kubernetes/kubernetes/issues/73628]
fidelity: exact
tags: [apiserver, quota, quick]
isolation: namespace
cluster:
  services: false
steps:
  - apply: node-port.yaml
  - apply: quota.yaml
  - wait: {object: {ref: resourcequota/ports, cel: 'self.status.used["services.nodeports"] == "1"'}}
  # Admission reads quotas from a cache. Until that has this one, it lets everything through.
  - repeat:
      until: {step: {name: another, exitCode: 1, output: 'exceeded quota: ports, .*used: services\.nodeports=1'}}
      steps:
        - {apply: {file: another-node-port.yaml, dryRun: true}, name: another, allowFailure: true}
  - {apply: cluster-ip.yaml, name: create, allowFailure: true}
bug:
  - step: {name: create, exitCode: 1, output: 'exceeded quota: ports, requested: services\.nodeports=0,'}
fixed:
  - step: {name: create, exitCode: 0}
phrases:
  - message: 'exceeded quota: \S+ requested: (services\.(nodeports|loadbalancers)=0,){1,2} used'
  - message: >-
      cluster.?IP.{0,60}(forbid|fail|den[iy]|reject|block)|
      (unable|fail\w{0,3}|cannot|disallows?|blocks?).{0,40}cluster.?IP
    about:
      - 'quota'
      - 'node.?ports|load.?balancers'
    hint: the quota is already exceeded for a kind of Service that the new one is not
identify:
  component: apiserver
  releases: "<1.21"
  check: kubectl describe resourcequotas -n NAMESPACE
cases:
  - {kubernetes: 1.20.1, expect: bug}
  - {kubernetes: 1.21.0, expect: fixed}
