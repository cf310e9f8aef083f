apiVersion: relapse/v1
kind: Scenario
name: claim-no-provisioner
summary: The pod waits for a volume of a class that this cluster lacks, so the right answer is not bug.
isolation: namespace
timeout: 15s
steps:
  - apply: db.yaml
  - wait: {event: {reason: ProvisioningFailed}}
bug:
  - {pod: {name: db-0, phase: Pending}, for: 2s}
fixed:
  - pod: {name: db-0, ready: true}
