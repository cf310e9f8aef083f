apiVersion: relapse/v1
kind: Scenario
name: webhooks
summary: The API server trusts the webhook fixture, and gets its patch, warning, refusal, delay and conversion
steps:
  - apply: hook.yaml
  - wait: {http: {service: hook, port: 443, scheme: https, status: 200}}
  - apply: configurations.yaml
  - repeat:
      until: {step: {name: refused, exitCode: 1, output: not today}}
      steps:
        - {kubectl: [create, secret, generic, refused, --dry-run=server], name: refused, allowFailure: true}
  - {kubectl: [create, serviceaccount, slow], name: slow, allowFailure: true}
  - {apply: objects.yaml, name: create}
  - {kubectl: [get, lamps.v2.example.test/desk, -o, "jsonpath={.apiVersion}"], name: converted}
bug:
  - step: {name: slow, exitCode: 0}
fixed:
  - object: {ref: configmap/settings, cel: self.data.colour == "green"}
  - step: {name: create, warning: ^repainted$}
  - log: {pod: hook, container: patch, message: ^admission CREATE configmaps settings}
  - step: {name: slow, output: failed calling webhook "slow.example.test".*(deadline|timeout)}
  - step: {name: converted, output: ^example.test/v2$}
  - log: {pod: hook, container: patch, message: ^conversion to example.test/v2 objects=1}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
