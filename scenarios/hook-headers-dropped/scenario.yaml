apiVersion: relapse/v1
kind: Scenario
name: hook-headers-dropped
summary: An httpGet lifecycle hook is sent without its httpHeaders
references: [https://github.com/kubernetes/kubernetes/issues/68846, https://github.com/kubernetes/kubernetes/pull/86139]
fidelity: exact
tags: [kubelet, lifecycle, quick]
isolation: namespace
steps:
  - apply: server.yaml
  - wait: {pod: {name: server, ready: true}}
  - {get: {object: pod/server, cel: self.status.podIP}, saveAs: server}
  - apply: pod.yaml
# Older kubelets put a second slash before the path.
bug:
  - log: {pod: server, message: '^GET /+started X-Caller=\.'}
fixed:
  - log: {pod: server, message: '^GET /+started X-Caller=\[web\]\.'}
phrases:
  - message: >-
      headers?.{0,60}(ignored|missing|dropped|(not|never|sn't|don't|won't).{0,12}(sent|set|pass|work|us|hono|respect))|
      (ignor\w{1,3}|(not|never|sn't|don't|won't) (send|use|support)).{0,30}headers
    about:
      - 'preStop|postStart|lifecycle.?(hook|handler)'
      - 'http'
    hint: the hook is an httpGet with httpHeaders
cases:
  - {kubernetes: 1.25.3, expect: bug}
  - {kubernetes: 1.29.4, expect: fixed}
