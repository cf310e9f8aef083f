apiVersion: relapse/v1
kind: Scenario
name: pod-traffic-faults
summary: A pod feels each fault on its way to a Service, another pod does not, and the first recovers
cluster:
  nodes: [{role: control-plane}, {role: worker}]
vars:
  works: 'timeout 2 wget -qO- http://db/ | grep ok'
  recovers: 'until timeout 2 wget -qO- http://db/ | grep ok; do sleep 0.3; done'
  # The quickest of three round trips, in milliseconds, passes a test.
  ping: 'ms=$(ping -c 3 -i 0.2 "$0" | sed -n "s,.*= \([0-9]*\)\..*,\1,p"); echo $ms; test $ms $1'
  lookup: 'nslookup -type=a -timeout=1 -retry=1 $0.$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace).svc.cluster.local 2>&1 | grep -E "$1"'
steps:
  - apply: app.yaml
  - wait: {pod: {name: "*", ready: true}, count: 3}
  - {get: {object: pod, selector: app=db, cel: self.status.podIP}, saveAs: db}
  - exec: {in: pod/web, command: [sh, -c, ((recovers))]}
  - exec: {in: pod/other, command: [sh, -c, ((recovers))]}

  - fault: {drop: {from: pod/web, to: service/db}, for: 5s}
  - exec: {in: pod/web, command: [sh, -c, '! ((works))']}
  - exec: {in: pod/other, command: [sh, -c, ((works))]}
  - exec: {in: pod/web, command: [sh, -c, ((recovers))]}

  # Both ends are on one node here.
  - fault: {reject: {from: pod/other, to: deployment/db}, for: 3s}
  - exec: {in: pod/other, command: [sh, -c, 'wget -qO- http://db/ 2>&1 | grep refused']}
  - exec: {in: pod/web, command: [sh, -c, ((works))]}
  - exec: {in: pod/other, command: [sh, -c, ((recovers))]}

  # Two faults overlap, and the second outlasts the first.
  - fault: {reject: {from: pod/web, to: service/db}, for: 5s}
  - exec: {in: pod/web, command: [sh, -c, 'wget -qO- http://db/ 2>&1 | grep refused']}
  - fault: {delay: {from: pod/web, to: service/db, latency: 300ms, jitter: 50ms}, for: 12s}
  - exec: {in: pod/web, command: [sh, -c, ((recovers))]}
  - exec: {in: pod/web, command: [sh, -c, ((ping)), ((db)), -ge 250]}
  - exec: {in: pod/other, command: [sh, -c, ((ping)), ((db)), -lt 100]}
  - repeat:
      until: {step: {name: quick, exitCode: 0}}
      steps: [{exec: {in: pod/web, command: [sh, -c, ((ping)), ((db)), -lt 100]}, name: quick, allowFailure: true}]

  - fault: {delay: {to: node/control-plane, latency: 200ms}, for: 4s}
  - exec: {in: pod/web, command: [sh, -c, ((ping)), ((db)), -ge 200]}
  - sleep: 4s

  - fault: {limit: {from: pod/web, to: service/db, rate: 500kbit}, for: 8s}
  - exec: {in: pod/web, command: [sh, -c, '! timeout 2 wget -qO /dev/null http://db/blob']}
  - exec: {in: pod/other, command: [sh, -c, 'timeout 2 wget -qO /dev/null http://db/blob']}
  - exec: {in: pod/web, command: [sh, -c, 'until timeout 2 wget -qO /dev/null http://db/blob; do :; done']}

  - fault: {dns: {name: "db.*", answer: nxdomain}, for: 6s}
  - fault: {dns: {name: cache, answer: servfail}, for: 6s}
  - fault: {dns: {name: queue, answer: timeout}, for: 6s}
  - exec: {in: pod/web, command: [sh, -c, ((lookup)), db, NXDOMAIN]}
  - exec: {in: pod/other, command: [sh, -c, ((lookup)), cache, SERVFAIL]}
  - exec: {in: pod/web, command: [sh, -c, ((lookup)), queue, timed out]}
  - exec: {in: pod/web, command: [nslookup, -type=a, kubernetes.default.svc.cluster.local]}
  - exec: {in: pod/web, command: [sh, -c, ((recovers))]}
  - sleep: 2s
  - {exec: {in: node, command: [sh, -c, '! iptables-save | grep -E "RELAPSE-(LINK|FAULT)|PREROUTING.*dport 53"']}, name: last}
fixed:
  - step: {name: last, exitCode: 0}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
