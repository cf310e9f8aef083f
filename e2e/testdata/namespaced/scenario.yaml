apiVersion: relapse/v1
kind: Scenario
name: namespaced
summary: It needs no more than one namespace
steps:
  - {apply: objects.yaml, trigger: true}
  - wait: {pod: {selector: app=greeter, ready: true}}
  - exec: {in: deployment/greeter, command: ["true"]}
fixed:
  - log: {selector: app=greeter, message: hello}
