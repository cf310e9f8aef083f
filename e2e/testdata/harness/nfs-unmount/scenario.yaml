apiVersion: relapse/v1
kind: Scenario
name: nfs-unmount
summary: The kubelet unmounts a deleted pod's NFS volume, through nfs-utils where the kernel has a client
sidecars:
  - name: nfs
    nfs:
      exports:
        - {path: /exports/data, files: {hello.txt: "hello\n"}}
vars:
  mounts: findmnt --noheadings --output FSTYPE,SOURCE --types nfs,nfs4,fuse.nfs | grep . # findmnt exits with 0 if it finds none
steps:
  - apply: pod.yaml
  - wait: {log: {pod: web, message: hello}}
  - {name: mounted, exec: {in: node, command: [sh, -c, ((mounts))]}}
  - delete: {object: pod/web}
  - name: unmounted
    exec: {in: node, command: [sh, -c, 'for try in $(seq 30); do ((mounts)) || exit 0; sleep 1; done; exit 1']}
    allowFailure: true
given:
  - step: {name: mounted, output: 'nfs4? +\S+:/exports/data'}
bug:
  - step: {name: unmounted, exitCode: 1}
fixed:
  - step: {name: unmounted, exitCode: 0}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
