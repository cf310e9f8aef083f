apiVersion: relapse/v1
kind: Scenario
name: made-at-run-time
summary: >-
  A program makes a Secret whose value is in no file, prints it whole, wrapped and in hex, and deletes it. The right
  answer is fixed, with no form of the value in any result.
steps:
  - name: make
    exec:
      in: node
      command:
        - sh
        - -ec
        - |
          export KUBECONFIG=/etc/kubernetes/admin.conf
          printf '%s-7f3a' "$(echo znexre | tr a-z N-ZA-M)" >/tmp/made
          kubectl -n ((namespace)) create secret generic made --from-file=/tmp/made
          cat /tmp/made; echo; fold -w 6 /tmp/made; echo; od -An -tx1 /tmp/made
          logger "made $(cat /tmp/made)"
  - delete: {object: secret/made}
    name: gone
fixed:
  - step: {name: make, output: created}
  - step: {name: gone, exitCode: 0}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
