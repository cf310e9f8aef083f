apiVersion: relapse/v1
kind: Scenario
name: nfs-bad-export
summary: A pod whose NFS mount fails stays Pending, and no event says why
references:
  - https://github.com/kubernetes/kubernetes/pull/27778
reported: OpenShift 3.3.0.10, fixed in 3.4.0.17
fidelity: induced
tags: [storage, nfs, founding]
cluster: {clock: skip}
sidecars:
  - name: nfs
    nfs:
      exports:
        - path: /exports/data
          files: {hello.txt: "hello from the NFS server\n"}
        - path: /exports/closed
          clients: [127.0.0.1] # the server itself, and so no node
vars: {path: /exports/data, server: up, retry: "2"}
steps:
  - fault: {pause: sidecar/nfs}
    when: {server: paused}
  - fault: {drop: {to: sidecar/nfs}}
    when: {server: unreachable}
  - apply: volume.yaml
  - wait: {object: {ref: pv/nfs, cel: 'self.status.phase == "Available"'}}
  - apply: claim.yaml
  - wait: {object: {ref: pvc/nfs, cel: 'self.status.phase == "Bound"'}}
  - apply: pod.yaml
given:
  - event: {object: pod/web, reason: Scheduled}
bug:
  - pod: {name: web, phase: Pending}
    for: 150s
  - event: {object: pod/web, reason: FailedMount, message: 'MountVolume\.SetUp failed for volume "[^"]*nfs.*exit status 32'}
    absent: true
    for: 150s
  - journal: {unit: kubelet, message: '(unmounted|unattached/unmounted) volumes=\[nfs\]'}
fixed:
  - event:
      object: pod/web
      reason: FailedMount
      message: 'MountVolume\.SetUp failed for volume.*exit status 32.*mount\.nfs: (access denied by server|Connection timed out)'
  - pod: {name: web, phase: Pending}
phrases:
  - message: 'mount\.nfs4?: (access denied by server|Connection timed out|mounting .* failed, reason given by server)'
    generic: true
    hint: &hint mounting the NFS path by hand on the node fails or hangs, and no event of the pod says why
  - {message: 'kubernetes\.io[/~]nfs.*exit status 32|exit status 32.*(-t nfs|kubernetes\.io~nfs)', generic: true, hint: *hint}
  - message: >-
      timeout expired waiting for volumes to attach(/| or )mount for pod|Unable to attach or mount volumes|
      unmounted volumes=\[\w
    from: kubelet
    generic: true
    hint: *hint
  - message: '(no|(without|not|never|sn''t).{0,30}) (event|error message|reason)'
    about:
      - 'nfs.{0,20}(mount|export|server|volume)'
      - 'mount.{0,30}(fail|error)|(wrong|invalid|bad).{0,20}(path|export)'
      - 'pending|ContainerCreating'
    hint: *hint
identify:
  component: kubelet
  releases: "<1.5"
  needs:
    - {fact: the volume is NFS, match: 'mount\.nfs|kubernetes\.io[/~]nfs|Type: NFS|nfs:|nfs.?(server|volume|share|export|mount|pv)|\[nfs'}
    - fact: the pod was told only of a timeout
      match: timeout expired waiting for volumes|timed out waiting for the condition|volumes=.{0,80}context deadline exceeded
  against:
    - fact: an event gives the mount's own error, which is what the bug lacked
      match: FailedMount.{0,200}MountVolume\.SetUp failed
  check: kubectl get events -n NAMESPACE --field-selector involvedObject.name=POD
cases:
  - {name: hang, kubernetes: 1.34.3, vars: {server: paused, retry: "10000"}, expect: bug}
  - {name: missing-export, kubernetes: 1.34.3, vars: {path: /exports/missing}, expect: fixed}
  - {name: closed-export, kubernetes: 1.34.3, vars: {path: /exports/closed}, expect: fixed}
  - {name: late-timeout, kubernetes: 1.34.3, vars: {server: unreachable, retry: "1"}, expect: fixed}
  - name: good-export
    kubernetes: 1.34.3
    control:
      - pod: {name: web, phase: Running}
      - log: {pod: web, message: hello from the NFS server}
