apiVersion: relapse/v1
kind: Scenario
name: file-faults
summary: Files are written, removed and put back, and a folder fills up and has room again
steps:
  - exec: {in: node, command: [sh, -ec, 'mkdir -p /var/t/full; cd /var/t; echo old >changed; echo old >removed; echo old >full/kept']}
  - fault: {write: {path: /var/t/changed, content: new}, for: 10s}
  - fault: {write: {path: /var/t/added, content: new}, for: 10s}
  - fault: {remove: /var/t/removed, for: 10s}
  - fault: {fill: {path: /var/t/full, size: 1Mi}, for: 10s}
  - exec: {in: node, command: [bash, -c, 'cd /var/t; cat changed added removed full/kept 2>&1; echo more 2>&1 >full/more; true']}
    name: during
  - sleep: 12s
  - exec: {in: node, command: [bash, -c, 'cd /var/t; cat changed added removed full/kept 2>&1; echo more >full/more']}
    name: after
    allowFailure: true
bug:
  - step: {name: after, exitCode: 1}
fixed:
  - step: {name: during, output: '^newnewcat: removed: No such file or directory\nold\n.*No space left on device'}
  - step: {name: after, exitCode: 0, output: '^old\ncat: added: No such file or directory\nold\nold\n$'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
