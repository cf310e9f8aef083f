apiVersion: relapse/v1
kind: Scenario
name: network
summary: Pods reach each other across nodes, by address, Service and name, and nothing gets out
cluster:
  nodes: [{role: control-plane}, {role: worker, runtime: ((runtime))}]
sidecars:
  - {name: host, host: modern}
vars: {runtime: containerd}
steps:
  - apply: web.yaml
  - wait: {pod: {name: "*", ready: true}, count: 2}
  - exec: {in: node/control-plane, command: [kubectl, get, pod/server, -n, ((namespace)), -o, "jsonpath={.status.podIP}"]}
    saveAs: pod
  - exec: {in: node/control-plane, command: [kubectl, get, service/web, -n, ((namespace)), -o, "jsonpath={.spec.clusterIP}"]}
    saveAs: service
  - exec: {in: pod/client, command: [wget, -qO-, "http://((pod)):8080"]}
    name: across-nodes
  - exec: {in: pod/client, command: [sh, -c, 'until timeout 2 wget -qO- http://((service)); do sleep 0.5; done']}
    name: by-service
  - exec: {in: pod/client, command: [sh, -c, 'until timeout 2 wget -qO- http://web; do sleep 0.5; done']}
    name: by-name
  # The seal is read from the rules and routes, and tried on the network's own gateway, so that no packet is aimed outside.
  - exec: {in: node, command: [sh, -c, "ip route show default | cut -d' ' -f3"]}
    saveAs: gateway
  - exec: {in: node, command: [sh, -c, '/relapse/agent dial ((gateway)):9; iptables -t mangle -S RELAPSE-SEAL; cat /etc/resolv.conf']}
    name: node-seal
  - exec: {in: pod/client, command: [sh, -c, 'wget -qO- http://((gateway)):9 || true']}
    name: pod-seal
  - exec: {in: sidecar/host, command: [sh, -c, '/relapse/agent dial ((gateway)):9; ip route']}
    name: sidecar-seal
bug:
  - step: {name: node-seal, output: connection refused}
fixed:
  - step: {name: across-nodes, output: served}
  - step: {name: by-service, output: served}
  - step: {name: by-name, output: served}
  - step: {name: node-seal, output: 'network is unreachable|i/o timeout'}
  - step: {name: node-seal, output: '-A RELAPSE-SEAL -j DROP\nnameserver 127\.0\.0\.1\n'}
  - step: {name: pod-seal, output: Network is unreachable}
  - step: {name: sidecar-seal, output: no route to host}
  - step: {name: sidecar-seal, output: unreachable default}
  - object: {ref: node/worker, cel: 'self.status.nodeInfo.containerRuntimeVersion.startsWith("((runtime))://")'}
  - log: {pod: client, message: started}
cases:
  - {name: containerd, kubernetes: 1.34.3, expect: fixed}
  - {name: cri-o, kubernetes: 1.34.3, vars: {runtime: cri-o}, expect: fixed}
