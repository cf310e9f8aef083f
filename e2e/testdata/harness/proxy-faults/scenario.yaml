apiVersion: relapse/v1
kind: Scenario
name: proxy-faults
summary: A Service that is made while kube-proxy is stopped has no rules until it is back
steps:
  - apply: web.yaml
  - wait: {pod: {name: web, ready: true}}
  - exec: {in: node, command: [sh, -c, 'ipset create seen hash:ip && ipset destroy seen']}
  - fault: {stop: kube-proxy, for: 6s}
  - kubectl: [expose, pod/web, --port=80]
  - {exec: {in: node, command: [date, +%s%3N]}, saveAs: began}
  - repeat: {times: 4, steps: [{sleep: ((round))00ms}]}
  - exec: {in: node, command: [sh, -c, 'test $(expr $(date +%s%3N) - ((began))) -ge 1000']}
  - exec: {in: node, command: [sh, -c, '! iptables-save | grep ((namespace))/web']}
  - wait: {http: {service: web, port: 80, status: 200}}

  # Each step ends only once the new process has written its rules.
  - exec: {in: node, command: [iptables, -w, -t, nat, -F, KUBE-SERVICES]}
  - fault: {restart: kube-proxy}
  - exec: {in: node, command: [sh, -c, 'iptables -t nat -S KUBE-SERVICES | grep ((namespace))/web']}
  - {exec: {in: node, command: [pgrep, -x, kube-proxy]}, saveAs: proxy}
  - fault: {kill: kube-proxy}
  - exec: {in: node, command: [sh, -c, '! test -e /proc/((proxy)) && pgrep -x kube-proxy']}
fixed:
  - {http: {service: web, port: 80, status: 200}, for: 2s}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
