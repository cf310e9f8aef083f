apiVersion: relapse/v1
kind: Scenario
name: configmap-subpath
summary: A pod that mounts one ConfigMap key through subPath cannot start, because the kubelet takes the file for a folder
references:
  - https://github.com/kubernetes/kubernetes/pull/45623
reported: OpenShift 3.4.1.44.38, fixed in 3.4.1.44.53
fidelity: induced
tags: [storage, subpath, kubelet, founding, quick]
vars: {subPath: redis.conf}
steps:
  - apply: redis.yaml
bug:
  - anyOf:
      - pod: {name: redis, waiting: RunContainerError}
      - pod: {name: redis, waiting: CreateContainerConfigError}
  - journal: {unit: kubelet, message: 'kubernetes\.io~configmap/redis-config/\S*redis\.conf\S*: not a directory'}
fixed:
  - pod: {name: redis, phase: Running}
  - log: {pod: redis, message: maxmemory 2mb}
phrases:
  - {message: 'failed to mkdir.*kubernetes\.io~configmap', from: kubelet}
  - {message: 'mkdir /\S{0,200}kubernetes\.io~configmap/.*: not a directory', from: kubelet}
  - message: 'kubernetes\.io~configmap/.*: not a directory'
    from: kubelet
    generic: true
    hint: the subPath is exactly one key of the ConfigMap
  - message: 'failed to (prepare|create) subPath (directory )?for volumeMount'
    from: kubelet
    generic: true
    hint: the kubelet's journal says "not a directory" of a path under kubernetes.io~configmap
  - message: 'subPath.{0,80}(mkdir|(as|for|is) a (directory|folder))'
    about:
      - 'config ?map'
      - 'not a directory|mkdir'
    hint: the subPath is exactly one key of the ConfigMap, and the kubelet tries to make it a folder
identify:
  component: kubelet
  releases: "<1.7"
  against:
    - fact: the runtime refuses the mount, so the kubelet had already prepared it
      match: Are you trying to mount a directory onto a file|OCI runtime (create|start) failed
  check: journalctl -u kubelet | grep 'not a directory'
cases:
  - {name: file-as-folder, kubernetes: 1.34.3, vars: {subPath: redis.conf/x}, expect: bug}
  - {name: as-reported, kubernetes: 1.34.3, expect: fixed}
  - {name: as-reported, kubernetes: 1.17.5, expect: fixed}
  - name: whole-volume
    kubernetes: 1.34.3
    vars: {subPath: ""}
    control:
      - pod: {name: redis, phase: Running}
      - log: {pod: redis, message: maxmemory 2mb}
