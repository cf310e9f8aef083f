apiVersion: relapse/v1
kind: Scenario
name: pod-faults
summary: A pod feels stress, I/O faults and a kill, and recovers from each
vars:
  # The container's own counters, on either version of cgroups.
  memory: 'test $(cat /sys/fs/cgroup/memory.current /sys/fs/cgroup/memory/memory.usage_in_bytes 2>/dev/null) $0'
  # Microseconds of processor time in two seconds.
  busy: >-
    n() { sed -n "s/usage_usec //p" /sys/fs/cgroup/cpu.stat; sed "s/...$//" /sys/fs/cgroup/cpuacct/cpuacct.usage; };
    a=$(n); sleep 2; used=$(( $(n) - a )); echo $used; test $used $0
steps:
  - apply: pods.yaml
  - wait: {pod: {name: "*", ready: true}, count: 2}

  - fault: {stress: {in: pod/web, memory: 64Mi}, for: 6s}
  - exec: {in: pod/web, command: [sh, -c, ((memory)), -gt 64000000]}
  - exec: {in: pod/web, command: [sh, -c, 'until ((memory)); do sleep 0.5; done', -lt 30000000]}
  - fault: {stress: {in: pod/web, cpu: 1}, for: 8s}
  - exec: {in: pod/web, command: [sh, -c, ((busy)), -ge 80000]}
  - sleep: 7s
  - exec: {in: pod/web, command: [sh, -c, ((busy)), -lt 40000]}
  - fault: {stress: {in: pod/small, memory: 200Mi}, for: 3s}
  # The container's limit holds. The kernel chooses whether the stress or the pod's own process is killed.
  - wait: {journal: {unit: containerd, message: TaskOOM}}

  - exec: {in: pod/web, command: [sh, -c, 'echo before >/mnt/file']}
  - fault: {io: {path: /data, error: EIO}, for: 20s}
  - exec: {in: pod/web, command: [sh, -c, 'cat /mnt/file 2>&1 | grep "Input/output error"']}
  - apply: late.yaml
  - wait: {pod: {name: late, ready: true}}
  - exec: {in: pod/late, command: [sh, -c, '! echo lost >/mnt/new']}
  - exec: {in: pod/web, command: [sh, -c, 'until grep before /mnt/file; do sleep 0.5; done']}
  - exec: {in: pod/late, command: [sh, -c, 'echo after >>/mnt/file']}
  - fault: {io: {path: /data/web, latency: 1s}, for: 4s}
  - exec: {in: pod/web, command: [sh, -c, 'a=$(date +%s); grep after /mnt/file && test $(date +%s) -gt $a']}
  - sleep: 3s
  - exec: {in: pod/web, command: [sh, -c, '! grep relapse-io /proc/mounts']}

  - {get: {object: pod/web, cel: self.metadata.uid}, saveAs: uid}
  - fault: {kill: pod/web}
fixed:
  - object:
      ref: pod/web
      cel: >-
        self.metadata.uid == "((uid))" && self.status.containerStatuses[0].ready &&
        self.status.containerStatuses[0].lastState.terminated.exitCode == 137
cases:
  - {kubernetes: 1.34.3, expect: fixed}
