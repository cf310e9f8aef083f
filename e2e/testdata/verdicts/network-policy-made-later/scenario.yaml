apiVersion: relapse/v1
kind: Scenario
name: network-policy-made-later
summary: >-
  A program makes a policy that no manifest shows, as an operator would, so the right answer is fixed.
timeout: 15s
steps:
  - apply: app.yaml
  - wait: {pod: {name: "*", ready: true}, count: 2}
  - {get: {object: pod/web, cel: self.status.podIP}, saveAs: ip}
  - exec: {in: pod/client, command: [nc, -z, -w, "5", ((ip)), "8080"]}
  - exec:
      in: node
      command:
        - sh
        - -c
        - |
          kubectl create -n ((namespace)) -f - <<END
          {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}, "spec": {"podSelector": {}}}
          END
  - {exec: {in: pod/client, command: [nc, -z, -w, "2", ((ip)), "8080"]}, name: ask, allowFailure: true}
bug:
  - step: {name: ask, exitCode: 0}
fixed:
  - step: {name: ask, exitCode: 1}
