apiVersion: relapse/v1
kind: Scenario
name: crio-runtime-drift
summary: A config sync drops a node's cri-o settings, so its kubelet dies looking for the default runtime, or flips to it
reported: OpenShift 3.11 (Red Hat bug 1657036, closed as a configuration mistake)
fidelity: induced
tags: [runtime, cri-o, kubelet, founding]
breaks: [kubelet]
cluster:
  clock: skip
  nodes:
    - role: control-plane
    - {role: worker, runtime: cri-o}
vars: {group: without-crio, defaultRuntime: absent}
steps:
  - exec: {in: node, command: [systemctl, start, containerd]}
    when: {defaultRuntime: running}
  - fault:
      write:
        path: /etc/kubernetes/manifests/router.yaml
        content: |
          apiVersion: v1
          kind: Pod
          metadata: {name: router, namespace: ((namespace))}
          spec:
            hostNetwork: true
            containers:
              - {name: router, image: busybox, command: [httpd, -f, -p, "8080"]}
  - wait: {pod: {name: router-worker, ready: true}}
  - apply: node-groups.yaml
  - apply: sync.yaml
  - wait: {pod: {name: sync, phase: Succeeded}}
  - fault: {restart: kubelet}
    name: restart
bug:
  - anyOf:
      - journal:
          unit: kubelet
          message: 'Cannot connect to the Docker daemon at unix:///var/run/docker\.sock|validate CRI v1 runtime API for endpoint .*/run/containerd/containerd\.sock'
        since: restart
      - log: {pod: router-worker, message: 'bind: [Aa]ddress already in use'}
        since: restart
  - object:
      ref: node/worker
      cel: >-
        self.status.conditions.exists(c, c.type == "Ready" && c.status != "True") ||
        !self.status.nodeInfo.containerRuntimeVersion.startsWith("cri-o://")
fixed:
  - event: {object: node/worker, reason: Starting, message: Starting kubelet}
    since: restart
  - object:
      ref: node/worker
      cel: >-
        self.status.conditions.exists(c, c.type == "Ready" && c.status == "True") &&
        self.status.nodeInfo.containerRuntimeVersion.startsWith("cri-o://")
    # Longer than the 50 seconds for which a Node still says Ready after its kubelet has died.
    for: 60s
phrases:
  - message: 'failed to get docker version: Cannot connect to the Docker daemon'
    from: kubelet
    generic: true
    hint: &hint the node was set up with cri-o, and its kubelet's settings no longer name it
  - message: 'validate CRI v1 runtime API for endpoint .*containerd\.sock.*no such file or directory'
    from: kubelet
    generic: true
    hint: *hint
  - message: 'bind: address already in use'
    generic: true
    hint: the pod is static, and its node's CONTAINER-RUNTIME in `kubectl get nodes -o wide` has changed from cri-o
  - message: '(switch|flipp|revert|fell|falls)\w{0,3} (back )?to (docker|containerd)'
    about:
      - 'cri-o|crio[.:/_]'
      - 'sync|node-config|overwrit'
    hint: *hint
identify:
  component: kubelet
  needs:
    - {fact: the node is meant to run cri-o, match: 'cri-o|crio[.:/_]|(use|using|with|runtime[:=]?) crio'}
    - fact: its settings were replaced
      match: sync pod|node-config|node.?group|(switch|flipp|revert|fell|falls)\w{0,3} (back )?to (docker|containerd)
  check: kubectl get nodes -o wide; systemctl is-active crio; systemctl cat kubelet
cases:
  - {name: no-default-runtime, kubernetes: 1.34.3, expect: bug}
  - {name: no-default-runtime, kubernetes: 1.23.6, expect: bug}
  - {name: flip, kubernetes: 1.34.3, vars: {defaultRuntime: running}, expect: bug}
  - {name: with-crio, kubernetes: 1.34.3, vars: {group: with-crio, defaultRuntime: running}, expect: fixed}
  - name: no-sync
    kubernetes: 1.34.3
    vars: {group: none}
    control:
      - event: {object: node/worker, reason: Starting, message: Starting kubelet}
        since: restart
      - object: {ref: node/worker, cel: 'self.status.nodeInfo.containerRuntimeVersion.startsWith("cri-o://")'}
        for: 10s
      - pod: {name: router-worker, ready: true}
