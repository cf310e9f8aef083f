apiVersion: relapse/v1
kind: Scenario
name: wrong-clock
summary: A node's clock goes back and comes right again, and its pod's logs and events are recorded meanwhile
cluster:
  nodes: [{role: control-plane}, {role: worker}]
steps:
  - kubectl:
      - run
      - watch
      - --image=busybox
      - --
      - sh
      - -c
      - echo started; last=$(date +%s); while sleep 1; do now=$(date +%s); echo moved by $(expr $now - $last); last=$now; done
  - wait: {log: {pod: watch, message: started}}
  - fault: {clock: {offset: -4m}, node: worker, for: 15s}
  - kubectl: [run, late, --image=busybox, --, sleep, "3600"]
fixed:
  - {log: {pod: watch, message: '^moved by -23\d$'}, count: 1}
  - {log: {pod: watch, message: '^moved by 24\d$'}, count: 1}
  - event: {object: pod/late, reason: Started}
