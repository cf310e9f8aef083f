apiVersion: relapse/v1
kind: Scenario
name: ip-families
summary: Over IPv6, pods reach each other across nodes, and the seal, a policy and the faults hold
cluster:
  nodes: [{role: control-plane}, {role: worker}]
  ipFamily: ((family))
sidecars:
  - {name: host, host: modern}
vars:
  family: dual
  addresses: 2
  get: timeout 2 wget -qO- $0
  reach: until timeout 2 wget -qO- $0; do sleep 0.3; done
  miss: '! timeout 2 wget -qO- $0'
steps:
  - apply: web.yaml
  - wait: {pod: {name: "*", ready: true}, count: 2}
  - {get: {object: pod/server, cel: 'self.status.podIPs[((addresses)) - 1].ip'}, saveAs: pod}
  - exec: {in: pod/client, command: [sh, -c, ((reach)), "http://[((pod))]:8080"]}
  - exec: {in: pod/client, command: [sh, -c, ((reach)), http://web]}

  # The address outside the network is one that the side container has, so that no packet is aimed at anything else.
  - exec: {in: sidecar/host, command: [ip, address, add, "fd00:5ea1::1/128", dev, eth0, nodad]}
  - exec: {in: sidecar/host, command: [/relapse/busybox, httpd, -p, "80", -h, /etc]}
  - exec: {in: node, command: [ip, route, add, "fd00:5ea1::1/128", via, ((sidecar.host.ipv6))]}
  - exec: {in: pod/client, command: [sh, -c, ((reach)), "http://[((sidecar.host.ipv6))]/hostname"]}
  - {exec: {in: node, command: [/relapse/agent, dial, "[fd00:5ea1::1]:80"]}, name: node-seal, allowFailure: true}
  - exec: {in: pod/client, command: [sh, -c, ((get)), "http://[fd00:5ea1::1]/hostname"]}
    name: pod-seal
    allowFailure: true
  - {exec: {in: sidecar/host, command: [ip, "-6", route]}, name: routes}
  - exec: {in: sidecar/host, command: [sh, -c, '! ip -6 route | grep -e ^fe80 -e ^default']}

  - fault: {drop: {from: pod/client, to: node/control-plane}, for: 3s}
  - exec: {in: pod/client, command: [sh, -c, ((miss)), "http://[((pod))]:8080"]}
  - exec: {in: pod/client, command: [sh, -c, ((reach)), "http://[((pod))]:8080"]}
  - fault: {dns: {name: web, answer: nxdomain}, for: 3s}
  - exec: {in: pod/client, command: [sh, -c, ((miss)), http://web]}
  - exec: {in: pod/client, command: [sh, -c, ((reach)), http://web]}
  - fault: {api: {client: kubelet, verb: patch, resource: pods/status, error: 500, times: 1}, for: 10s}
    when: {family: ipv6}
  - apply: late.yaml
  - wait: {pod: {name: late, ready: true}}

  - apply: policy.yaml
  - exec: {in: pod/client, command: [sh, -c, ((miss)), "http://[((pod))]:8080"]}
  - exec: {in: pod/late, command: [sh, -c, ((reach)), "http://[((pod))]:8080"]}
  - delete: {object: networkpolicy/only-late}
  - {traffic: {service: web, port: 80, path: /}, name: load}
  - sleep: 1s
bug:
  - anyOf: [{step: {name: node-seal, exitCode: 0}}, {step: {name: pod-seal, exitCode: 0}}]
fixed:
  - step: {name: node-seal, exitCode: 1, output: 'network is unreachable|i/o timeout'}
  - step: {name: pod-seal, exitCode: 1, output: Network is unreachable}
  - step: {name: routes, output: unreachable default}
  - object: {ref: pod/server, cel: 'self.status.podIPs.size() == ((addresses))'}
  - {http: {service: web, port: 80, status: 200}, for: 2s}
  - traffic: {step: load, cel: failed == 0}
  - metric: {of: scheduler, name: scheduler_pending_pods}
cases:
  - {name: dual, kubernetes: 1.34.3, expect: fixed}
  - {name: ipv6, kubernetes: 1.34.3, vars: {family: ipv6, addresses: 1}, expect: fixed}
