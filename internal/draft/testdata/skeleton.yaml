# `relapse validate` checks this file, and `relapse schema` prints its JSON Schema.
apiVersion: relapse/v1
kind: Scenario
name: "1"
summary: Say in one line what goes wrong
references: [] # where it was reported and fixed
isolation: namespace # runs share a cluster; remove this to use faults, journals or cluster-wide objects
images: ['redis:7'] # loaded from the host's engine
steps:
  - apply: manifests.yaml
# What holds when the application works. If it has not held within the timeout, the verdict is bug.
# To look for one bug, add what it shows, such as `bug: [{event: {message: the words of the report}}]`.
fixed:
  - ready: deployment/web
    for: 10s
  - ready: job/migrate-*
    ever: true
# What is known; `relapse run` checks each.
# cases:
#   - {kubernetes: 1.34.3, expect: bug}
#   - {kubernetes: 1.33.4, expect: fixed}
