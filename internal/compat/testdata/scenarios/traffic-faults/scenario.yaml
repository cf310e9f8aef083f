apiVersion: relapse/v1
kind: Scenario
name: traffic-faults
summary: Traffic is dropped, refused, thinned and slowed, side containers pause and stop, and all recover
cluster:
  nodes: [{role: control-plane}, {role: worker}]
sidecars:
  - {name: nfs, nfs: {exports: [{path: /exports/data}]}}
vars:
  open: 'until /relapse/agent dial "$0"; do sleep 0.3; done'
  shut: '/relapse/agent dial "$0" 2>&1 | grep -E "$1"'
  # Counts the answers to 100 pings.
  pings: '/relapse/busybox ping -q -c 100 -i 0.01 -W 1 "$0" | grep -E " ($1) packets received"'
  # Times 250 kB from the control plane, in whole seconds.
  fetch: 's=$(date +%s); test $(/relapse/busybox wget -qO- "http://$0:8000/blob" | wc -c) = 250000 && test $(( $(date +%s) - s )) $1'
steps:
  - fault: {drop: {to: sidecar/nfs}, for: 3s}
  - exec: {in: node, command: [sh, -c, ((shut)), "((sidecar.nfs.ip)):2049", timeout]}
  - exec: {in: node/control-plane, command: [/relapse/agent, dial, "((sidecar.nfs.ip)):2049"]}
  - exec: {in: node, command: [sh, -c, ((open)), "((sidecar.nfs.ip)):2049"]}
  - fault: {reject: {to: apiserver}, for: 3s}
  - exec: {in: node, command: [sh, -c, ((shut)), "control-plane:6443", refused]}
  - exec: {in: node, command: [/relapse/agent, dial, "control-plane:10250"]}
  - exec: {in: node, command: [sh, -c, ((open)), "control-plane:6443"]}
  # A ping and its answer each run the risk, so 49 come back on average.
  - fault: {lose: {to: sidecar/nfs, percent: 30}, for: 6s}
  - exec: {in: node, command: [sh, -c, ((pings)), ((sidecar.nfs.ip)), "[2-7][0-9]"]}
  - sleep: 6s
  - exec: {in: node, command: [sh, -c, ((pings)), ((sidecar.nfs.ip)), "100"]}
  - exec: {in: node/control-plane, command: [sh, -c, 'head -c 250000 /dev/zero >/tmp/blob; /relapse/busybox httpd -p 8000 -h /tmp']}
  - fault: {limit: {to: node/control-plane, rate: 500kbit}, for: 10s}
  - exec: {in: node, command: [sh, -c, ((fetch)), control-plane, -ge 3]}
  - sleep: 8s
  - exec: {in: node, command: [sh, -c, ((fetch)), control-plane, -le 2]}

  # A paused server's kernel still takes connections, so this asks for an answer.
  - fault: {pause: sidecar/nfs, for: 5s}
  - exec: {in: node, command: [sh, -c, 'timeout 1 showmount -e ((sidecar.nfs.ip)); test $? = 124']}
  - exec: {in: node, command: [sh, -c, 'until showmount -e ((sidecar.nfs.ip)); do sleep 0.3; done']}
  - fault: {stop: sidecar/nfs, for: 3s}
  - exec: {in: node, command: [sh, -c, ((shut)), "((sidecar.nfs.ip)):2049", "timeout|no route"]}
  - exec: {in: node, command: [sh, -c, ((open)), "((sidecar.nfs.ip)):2049"]}
    name: last
bug:
  - step: {name: last, exitCode: 1}
fixed:
  - step: {name: last, exitCode: 0}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
